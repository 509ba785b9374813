"""A 3D convolution as 2D convolutions, one for each step of its kernel in time.

Moving frames to or from those taps is all that mixes them, and it is masked at each
subvideo's ends. So no frame is wasted, and no shape depends on the split. A CPU also finds
the weights' gradient up to ten times faster in 2D.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .spatial import conv2d
from .timeline import Timeline


def per_axis(value: Any) -> tuple:
    """A size for time, rows and columns. Torch also takes one, bare or in a list."""
    sizes = tuple(value) if isinstance(value, list | tuple) else (value,)
    return sizes * 3 if len(sizes) == 1 else sizes


class Window(NamedTuple):
    """The arguments of ``torch.conv3d`` that follow the bias."""

    stride: Any = 1
    padding: Any = 0
    dilation: Any = 1
    groups: int = 1

    def centres(self, weight: Tensor) -> bool:
        """Whether the kernel has a middle step in time, and is padded up to it."""
        steps = weight.shape[2]
        reach = steps // 2 * per_axis(self.dilation)[0]
        return steps % 2 == 1 and per_axis(self.padding)[0] == reach

    def mixes_no_frames(self, weight: Tensor) -> bool:
        return weight.shape[2] == per_axis(self.stride)[0] == 1 and self.centres(weight)


def _overlap(offset: int) -> tuple[slice, slice]:
    """The frames ``t`` and ``t + offset``, where both are on the timeline."""
    if offset < 0:
        return slice(-offset, None), slice(offset)
    return slice(-offset or None), slice(offset, None)


def _taps(stacks: Sequence[Tensor]) -> list[Tensor]:
    return [stack[..., i, :] for stack in stacks for i in range(stack.shape[-2])]


class _Spread(torch.autograd.Function):
    """Give each frame of ``[frames, H, W, C]`` its neighbours at ``offsets``.

    They come in stacks ``[frames, H, W, taps, C]``, of the given ``sizes``.
    """

    @staticmethod
    def forward(
        ctx: Any, timeline: Timeline, offsets: list[int], sizes: list[int], x: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.opposite = timeline, offsets
        stacks = tuple(x.new_empty(*x.shape[:-1], n, x.shape[-1]) for n in sizes)
        for offset, tap in zip(offsets, _taps(stacks), strict=True):
            here, there = _overlap(offset)
            tap[here] = x[there]
            tap.index_fill_(0, timeline.ends(offset), 0)
        return stacks

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        return None, None, None, _Collect.apply(*ctx.opposite, *grads)


class _Collect(torch.autograd.Function):
    """The transpose of ``_Spread``."""

    @staticmethod
    def forward(
        ctx: Any, timeline: Timeline, offsets: list[int], *stacks: Tensor
    ) -> Tensor:
        ctx.opposite = timeline, offsets, [stack.shape[-2] for stack in stacks]
        taps = dict(zip(offsets, _taps(stacks), strict=True))
        total = taps.pop(0).clone(memory_format=torch.contiguous_format)
        for offset, tap in taps.items():
            here, there = _overlap(offset)
            # Put back what another subvideo reached: a mask of zeros would pass a NaN.
            ends = timeline.ends(-offset)
            before = total.index_select(0, ends)
            total[there].add_(tap[here])
            total.index_copy_(0, ends, before)
        return total

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        return None, None, *_Spread.apply(*ctx.opposite, grads[0])


def convolve_by_taps(
    clips: Tensor,
    timeline: Timeline,
    weight: Tensor,
    bias: Tensor | None,
    window: Window,
) -> Tensor:
    """``conv3d`` of plain ``[N, C, T, H, W]``, for a window that centres its kernel."""
    in_time, *in_space = zip(*map(per_axis, window[:3]), strict=True)
    (stride, padding, dilation), groups = in_time, window.groups
    flat: Any = [*zip(*in_space, strict=True), groups]
    offsets = list(range(-padding, padding + 1, dilation))
    pixels = clips.movedim(1, -1).flatten(0, 1)  # [frames, H, W, C]

    def convolve(x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
        return conv2d(x.movedim(-1, 1), kernel, bias, *flat).movedim(1, -1)

    if not padding:
        result = convolve(timeline.every(stride, pixels), weight.squeeze(2), bias)
    elif groups == 1 and (stride > 1 or len(weight) > 2 * weight.shape[1]):
        # The input is the smaller copy, or a stride would discard results.
        (stack,) = _Spread.apply(timeline, offsets, [len(offsets)], pixels)
        kernel = weight.transpose(1, 2).flatten(1, 2)
        result = convolve(timeline.every(stride, stack.flatten(3)), kernel, bias)
    else:
        kernels = weight.movedim(2, 0)  # [taps, filters, C, H, W]
        # With several filters to a channel, a depthwise convolution has no fast kernel.
        stacks = [
            convolve(pixels, part.flatten(0, 1)).unflatten(-1, (len(part), -1))
            for part in ([kernels] if groups == 1 else kernels.split(1))
        ]
        result = _Collect.apply(timeline, [-each for each in offsets], *stacks)
        result = timeline.every(stride, result)
        if bias is not None:
            result = result + bias.to(result.dtype)
    return result.unflatten(0, (len(clips), -1)).movedim(-1, 1)
