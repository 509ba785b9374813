"""A stock module as if it had been built for another number of frames.

The result is a twin that shares the weights. Nothing is changed in place, so blocks
that rerun in the backward pass still find their own count.
"""

from collections.abc import Callable
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

Changes = Callable[[Any, int], dict[str, Any]]

_COUNT_ATTRIBUTES = ('num_segments', 'n_segment', 'num_frames')
# For classes with more to change than those: the attributes for a given length.
RETIMERS: dict[type, Changes] = {}


def altered[M: nn.Module](module: M, **attributes: Any) -> M:
    """A twin of ``module`` that runs its stock ``forward`` with these attributes."""
    twin = object.__new__(type(module))
    vars(twin).update(vars(module), **attributes)
    vars(twin).pop('forward', None)
    return twin


def _counts(module: nn.Module) -> dict[str, int]:
    own = vars(module)
    return {name: own[name] for name in _COUNT_ATTRIBUTES if type(own.get(name)) is int}


def built_for[M: nn.Module](module: M, length: int) -> M:
    """``module`` for clips of ``length`` frames."""
    built = max((n for m in module.modules() for n in _counts(m).values()), default=1)

    def retime(part: Any) -> Any:
        if part is None:
            return None
        # In proportion, since layers after a temporal pool count fewer frames.
        changes: dict[str, Any] = {
            name: count * length // built for name, count in _counts(part).items()
        }
        children = {name: retime(child) for name, child in part._modules.items()}
        if children != part._modules:
            changes['_modules'] = children
        for cls, retimer in RETIMERS.items():
            if isinstance(part, cls):
                changes |= retimer(part, length)
        return altered(part, **changes) if changes else part

    return retime(module)


def resample_table(table: Tensor, steps: int, wanted: int) -> Tensor:
    """Stretch a position table ``[1, steps * positions, C]`` along time."""
    if wanted == steps:
        return table
    over_time = table.reshape(steps, -1).T[None]  # [1, positions * C, steps]
    stretched = F.interpolate(over_time, wanted, mode='linear', align_corners=False)
    return stretched[0].T.reshape(1, -1, table.shape[-1])
