"""Large tensors that fit the holes which others of their size have left.

Torch has glibc align its tensors, which takes a hole some bytes larger than the tensor. A
step frees and needs the same few sizes, so that heap grows to nearly twice what is in use.
NumPy takes plain blocks, which fit, and backs them with huge pages where it can.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
import torch
from torch import Tensor

from .. import cpu

_ALIGNMENT = 64  # Torch's own.


def empty(like: Tensor, shape: Sequence[int]) -> Tensor:
    """``like.new_empty(shape)``, on any device."""
    if not like.is_cpu or prod(shape) < cpu.FEWEST_VALUES:
        return like.new_empty(shape)
    size = prod(shape) * like.itemsize
    block = np.empty(size + _ALIGNMENT, np.uint8)
    start = -block.ctypes.data % _ALIGNMENT
    return (
        torch.from_numpy(block[start : start + size])
        .view(like.dtype)
        .view(shape)
        .detach()
    )


def empty_image(like: Tensor, shape: Sequence[int] | None = None) -> Tensor:
    """The same, channels-last, and by default in the shape of ``like``."""
    frames, channels, *sides = like.shape if shape is None else shape
    return empty(like, (frames, *sides, channels)).movedim(-1, 1).detach()
