"""Which frame counts a network takes. Shapes decide, so nothing is computed."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import torch

from .copies import copy_with
from .errors import FrameCountError

if TYPE_CHECKING:
    from .backbone import SVIndBackbone

# What stock code raises for a shape that it cannot take.
SHAPE_ERRORS = (RuntimeError, AssertionError, ValueError, IndexError, ZeroDivisionError)
LISTED_UP_TO = 32


@torch.no_grad()
def count_failures(
    wrapper: SVIndBackbone, counts: Iterable[int], frame_shape: Sequence[int]
) -> dict[int, str]:
    """The counts that the stock network cannot take, each with its error."""
    ghost = copy_with(wrapper, lambda tensor: tensor.to('meta')).eval()
    dtype = next((p.dtype for p in ghost.parameters()), None)
    failures = {}
    for count in counts:
        try:
            ghost.run_alone(
                torch.empty(count, *frame_shape, dtype=dtype, device='meta')
            )
        except SHAPE_ERRORS as error:
            # Code that needs values stops here for that reason, which tells nothing.
            if 'meta' not in str(error).lower():
                failures[count] = str(error)
    return failures


def working_counts(
    wrapper: SVIndBackbone, counts: Sequence[int], frame_shape: Sequence[int]
) -> list[int]:
    failures = count_failures(wrapper, counts, frame_shape)
    return [count for count in counts if count not in failures]


def describe_counts(counts: Sequence[int]) -> str:
    """``8, 16, ..., 64`` for a long even run, and otherwise all of them."""
    words = [str(count) for count in counts]
    if len(counts) > 4 and len({b - a for a, b in pairwise(counts)}) == 1:
        words[2:-1] = ['...']
    return ', '.join(words)


def require_counts(
    wrapper: SVIndBackbone, counts: Iterable[int], frame_shape: Sequence[int]
) -> None:
    """Raise an error that lists the working counts, unless all of these work."""
    new = sorted(set(counts) - wrapper.checked_lengths)
    if new and (failures := count_failures(wrapper, new, frame_shape)):
        first = min(failures)
        limit = min(max(LISTED_UP_TO, 2 * first), 4 * LISTED_UP_TO)
        working = working_counts(wrapper, range(1, limit + 1), frame_shape)
        raise FrameCountError(
            f'This model cannot take {describe_counts(list(failures))} frames of shape '
            f'{tuple(frame_shape)}. Up to {limit}, it takes '
            f'{describe_counts(working) or "no count"}. At {first}: {failures[first]}'
        )
    wrapper.checked_lengths.update(new)
