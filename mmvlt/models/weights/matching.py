"""Weights that do not fit a model are an error, never a warning."""

from collections.abc import Mapping

from torch import Tensor

from ...svind.per_length import is_per_length


class WeightMismatchError(ValueError):
    """A checkpoint does not fit the model."""


def misfits(wanted: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> list[str]:
    """Describe each key that is missing, left over or of another shape."""
    problems = []
    for key in dict.fromkeys([*wanted, *given]):
        if key.endswith('num_batches_tracked'):  # Older files have none.
            continue
        if key not in given and is_per_length(key):  # It starts neutral.
            continue
        if key not in given:
            problems.append(f'{key} is missing')
        elif key not in wanted:
            problems.append(f'{key} has no place in the model')
        elif given[key].shape != wanted[key].shape:
            problems.append(
                f'{key} is {list(given[key].shape)} in the file '
                f'and {list(wanted[key].shape)} in the model'
            )
    return problems


def require_fit(problems: list[str], what: str) -> None:
    if problems:
        more = f'; and {len(problems) - 3} more' if len(problems) > 3 else ''
        raise WeightMismatchError(f'{what}: {"; ".join(problems[:3])}{more}.')
