"""Compare a packed pass with separate ones, since rules cannot see every leak."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from .errors import FrameMixingError
from .packed import unpack

if TYPE_CHECKING:
    from .backbone import SVIndBackbone

TOLERANCE = 1e-8
_SIDE = 32


@torch.no_grad()
def probe(wrapper: 'SVIndBackbone', lengths: Sequence[int], like: Tensor) -> float:
    """Return the relative error of a packed pass, or refuse the network.

    It works on a float64 copy, so weights, statistics and random state stay as they are.
    """
    generator = torch.Generator().manual_seed(0)
    double = copy.deepcopy(wrapper).double().eval()
    for parameter in double.parameters():
        if not parameter.any():  # A zero-initialised branch would hide its leak.
            parameter.copy_(torch.randn(parameter.shape, generator=generator) / 10)
    shape = (sum(lengths), like.shape[1], _SIDE, _SIDE)
    frames = torch.randn(shape, generator=generator).to(like.device, torch.float64)
    expected = torch.cat(
        [double.run_alone(clip) for clip in frames.split(list(lengths))]
    )
    try:
        actual = unpack(double.run_packed(frames, lengths))
        error = float((actual - expected).norm() / expected.norm())
    except RuntimeError as failure:
        raise FrameMixingError(
            f'The backbone cannot run packed: {failure}'
        ) from failure
    if not error < TOLERANCE:
        raise FrameMixingError(f'The backbone mixes subvideos (error {error:.1e}).')
    return error
