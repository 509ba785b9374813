"""TSM: its shift, masked at each subvideo's ends, and its temporal pool."""

from typing import Any

import torch
from mmaction.models.backbones.resnet_tsm import TemporalShift
from torch import Tensor

from ..packed import PackedTensor, as_volume, claim, frames_first, timeline_of
from ..registry import register_rule
from ..timeline import Timeline


def _shift(x: Tensor, timeline: Timeline, early: slice, late: slice) -> Tensor:
    """Move channels ``early`` one frame earlier and ``late`` one later, in one copy."""
    shifted = torch.empty_like(x)
    still = max(early.stop, late.stop)
    shifted[:, still:] = x[:, still:]
    for channels, offset in ((early, 1), (late, -1)):
        timeline.copy_neighbours(x[:, channels], offset, shifted[:, channels])
    return shifted


class _MaskedShift(torch.autograd.Function):
    """Its gradient is the opposite shift; autograd would copy once for each slice."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, timeline: Timeline, early: slice, late: slice
    ) -> Tensor:
        ctx.opposite = timeline, late, early
        with torch._C.DisableTorchFunctionSubclass():
            return _shift(x, timeline, early, late)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        return _MaskedShift.apply(grads[0], *ctx.opposite), None, None, None


@register_rule(TemporalShift)
def masked_shift(module: TemporalShift, x: PackedTensor) -> Tensor:
    timeline = timeline_of(x)
    fold = x.shape[1] // module.shift_div
    shifted = _MaskedShift.apply(x, timeline, slice(0, fold), slice(fold, 2 * fold))
    return module.net(claim(shifted, timeline))


@register_rule('ResNetTSM.make_temporal_pool.<locals>.TemporalPool')
def temporal_pool(module: Any, x: PackedTensor) -> Tensor:
    return module.net(frames_first(module.max_pool3d(as_volume(x))))
