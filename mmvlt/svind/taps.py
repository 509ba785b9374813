"""A 3D convolution as 2D convolutions, one for each step of its kernel in time.

Moving frames to or from those taps is all that mixes them, and it is masked at each
subvideo's ends. So no frame is wasted, and no shape depends on the split. A CPU also finds
the weights' gradient up to ten times faster in 2D.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from . import gpu
from .arguments import Convolution, per_axis
from .cpu.memory import empty
from .packed import PackedTensor, claim
from .spatial import conv2d
from .timeline import Timeline, overlap
from .tuning import tuning_for


def _taps(stacks: Sequence[Tensor]) -> list[Tensor]:
    return [stack[..., i, :] for stack in stacks for i in range(stack.shape[-2])]


class _Spread(torch.autograd.Function):
    """Give each frame of ``[frames, H, W, C]`` its neighbours at ``offsets``.

    They come in stacks ``[frames, H, W, taps, C]``, of the given ``sizes``.
    """

    @staticmethod
    def forward(
        ctx: Any, timeline: Timeline, offsets: range, sizes: list[int], x: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.opposite = timeline, offsets
        if len(sizes) == 1 and gpu.has_kernels(x):
            from .gpu.neighbours import spread

            return (spread(x, timeline, offsets),)
        stacks = tuple(empty(x, (*x.shape[:-1], n, x.shape[-1])) for n in sizes)
        for offset, tap in zip(offsets, _taps(stacks), strict=True):
            timeline.copy_neighbours(x, offset, tap)
        return stacks

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        return None, None, None, _Collect.apply(*ctx.opposite, *grads)


class _Collect(torch.autograd.Function):
    """The transpose of ``_Spread``."""

    @staticmethod
    def forward(
        ctx: Any, timeline: Timeline, offsets: range, *stacks: Tensor
    ) -> Tensor:
        ctx.opposite = timeline, offsets, [stack.shape[-2] for stack in stacks]
        if len(stacks) == 1 and gpu.has_kernels(stacks[0]):
            from .gpu.neighbours import collect

            return collect(stacks[0], timeline, offsets)
        taps = dict(zip(offsets, _taps(stacks), strict=True))
        middle = taps.pop(0)
        total = empty(middle, middle.shape).copy_(middle)
        for offset, tap in taps.items():
            here, there = overlap(offset)
            # Put back what another subvideo reached: a mask of zeros would pass a NaN.
            ends = timeline.ends(-offset)
            before = total.index_select(0, ends)
            total[there].add_(tap[here])
            total.index_copy_(0, ends, before)
        return total

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        return None, None, *_Spread.apply(*ctx.opposite, grads[0])


def _convolve(
    conv: Convolution, pixels: Tensor, kernel: Tensor, bias: Tensor | None = None
) -> Tensor:
    return conv2d(pixels.movedim(-1, 1), kernel, bias, *conv.in_space).movedim(1, -1)


def _spread_then_convolve(
    conv: Convolution, timeline: Timeline, pixels: Tensor
) -> Tensor:
    (stack,) = _Spread.apply(timeline, conv.offsets, [len(conv.offsets)], pixels)
    kept = timeline.every(per_axis(conv.stride)[0], stack.flatten(3))
    return _convolve(conv, kept, conv.weight.transpose(1, 2).flatten(1, 2), conv.bias)


def _by_stack(conv: Convolution, timeline: Timeline, pixels: Tensor) -> Tensor:
    """Where it can, the backward pass spreads the frames again, so no stack is kept.

    That rerun stops short of torch's convolutions, but would run all of Winograd's.
    """
    run, weight = partial(_spread_then_convolve, conv, timeline), conv.weight
    if weight.shape[3:] == (3, 3) and len(weight) >= tuning_for(pixels).winograd:
        return run(pixels)
    return checkpoint(run, pixels, use_reentrant=False, preserve_rng_state=False)


def _convolve_then_collect(
    conv: Convolution, timeline: Timeline, pixels: Tensor, weight: Tensor
) -> Tensor:
    kernels = weight.movedim(2, 0)  # [taps, filters, C, H, W]
    # With several filters to a channel, a depthwise convolution has no fast kernel.
    stacks = [
        _convolve(conv, pixels, part.flatten(0, 1)).unflatten(-1, (len(part), -1))
        for part in ([kernels] if conv.groups == 1 else kernels.split(1))
    ]
    return _Collect.apply(timeline, conv.offsets[::-1], *stacks)


def _at_every_frame(conv: Convolution, timeline: Timeline, pixels: Tensor) -> Tensor:
    """With no stride in time, and no bias."""
    by_torch = partial(_convolve_then_collect, conv, timeline)
    if not (gpu.has_kernels(pixels) and conv.is_square_depthwise(pixels.shape[3])):
        return by_torch(pixels, conv.weight)
    from .gpu.depthwise import depthwise

    return depthwise(pixels, conv, timeline, by_torch)


def convolve_by_taps(clips: PackedTensor, conv: Convolution) -> PackedTensor:
    """``conv3d`` of ``[1, C, T, H, W]``, with a centred kernel."""
    weight, bias, timeline = conv.weight, conv.bias, clips.timeline
    stride, taps = per_axis(conv.stride)[0], weight.shape[2]
    pixels = clips.squeeze(0).movedim(0, -1)  # [frames, H, W, C]
    if taps == 1:
        result = _convolve(
            conv, timeline.every(stride, pixels), weight.squeeze(2), bias
        )
    elif conv.groups == 1 and (stride > 1 or len(weight) > 2 * weight.shape[1]):
        # The input is the smaller copy, or a stride would discard results.
        result = _by_stack(conv, timeline, pixels)
    else:
        result = timeline.every(stride, _at_every_frame(conv, timeline, pixels))
        if bias is not None:
            result = result + bias.to(result.dtype)
    return claim(result.unsqueeze(0).movedim(-1, 1), timeline.strided(stride))
