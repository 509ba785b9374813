"""TSM: its shift, masked at each subvideo's ends, and its temporal pool."""

from typing import Any

import torch
from mmaction.models.backbones.resnet_tsm import TemporalShift
from torch import Tensor

from .. import gpu
from ..cpu.memory import empty_image
from ..packed import PackedTensor, as_volume, claim, frames_first, timeline_of
from ..registry import register_rule
from ..timeline import Timeline


def _shift(x: Tensor, timeline: Timeline, fold: int, first: int) -> Tensor:
    """Take ``fold`` channels from ``first`` frames on, and as many from the other way."""
    if gpu.has_kernels(x):
        from ..gpu.neighbours import shift

        return shift(x, timeline, fold, first)
    shifted = empty_image(x) if x.is_cpu else torch.empty_like(x)
    shifted[:, 2 * fold :] = x[:, 2 * fold :]
    for channels, offset in ((slice(fold), first), (slice(fold, 2 * fold), -first)):
        timeline.copy_neighbours(x[:, channels], offset, shifted[:, channels])
    return shifted


class _MaskedShift(torch.autograd.Function):
    """Its gradient is the opposite shift; autograd would copy once for each slice."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, timeline: Timeline, fold: int, first: int
    ) -> Tensor:
        ctx.opposite = timeline, fold, -first
        with torch._C.DisableTorchFunctionSubclass():
            return _shift(x, timeline, fold, first)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        return _MaskedShift.apply(grads[0], *ctx.opposite), None, None, None


class _Forked(torch.autograd.Function):
    """The shift and its input, whose gradients then join in the same pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, timeline: Timeline, fold: int) -> tuple:
        ctx.opposite = timeline, fold, -1
        return _shift(x, timeline, fold, 1), x.detach()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        from ..gpu.neighbours import shift

        settings: tuple[Timeline, int, int] = ctx.opposite
        with torch._C.DisableTorchFunctionSubclass():
            if torch.is_grad_enabled():
                return _MaskedShift.apply(grads[0], *settings) + grads[1], None, None
            return shift(grads[0], *settings, grads[1]), None, None


def shift_and_shortcut(
    module: TemporalShift, x: PackedTensor
) -> tuple[Tensor, PackedTensor]:
    """``module(x)`` and ``x``, where our GPU kernels run."""
    with torch._C.DisableTorchFunctionSubclass():
        timeline = timeline_of(x)
        shifted, same = _Forked.apply(x, timeline, x.shape[1] // module.shift_div)
    return module.net(claim(shifted, timeline)), claim(same, timeline)


@register_rule(TemporalShift)
def masked_shift(module: TemporalShift, x: PackedTensor) -> Tensor:
    with torch._C.DisableTorchFunctionSubclass():
        timeline = timeline_of(x)
        shifted = _MaskedShift.apply(x, timeline, x.shape[1] // module.shift_div, 1)
    return module.net(claim(shifted, timeline))


@register_rule('ResNetTSM.make_temporal_pool.<locals>.TemporalPool')
def temporal_pool(module: Any, x: PackedTensor) -> Tensor:
    return module.net(frames_first(module.max_pool3d(as_volume(x))))
