"""Move values between the frames of a subvideo, in one pass over memory."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..fused import channels_last
from ..timeline import Timeline
from .tiles import launch, place, tap_constants, tile


@triton.jit
def is_own(owners: tl.tensor, frame: tl.tensor, frames: int, offset: int) -> tl.tensor:
    """Whether ``frame`` and the one that many on exist, in one subvideo."""
    exists = (frame < frames) & (frame + offset >= 0) & (frame + offset < frames)
    other = tl.load(owners + frame + offset, exists, -1)
    return other == tl.load(owners + frame, exists, -2)


@triton.jit
def _neighbour(
    x: tl.tensor, pixel: tl.tensor, channel: tl.tensor, channels: int, real: tl.tensor,
    owners: tl.tensor, frames: int, area: int, offset: int,
) -> tl.tensor:  # fmt: skip
    """``x`` that many frames on, or 0 outside the subvideo. Nothing there is read."""
    inside = real & is_own(owners, pixel // area, frames, offset)
    return tl.load(x + place(pixel + offset * area, channel, channels), inside, 0)


@triton.jit(do_not_specialize=['pixels', 'frames', 'area'])
def _shift(
    out: tl.tensor, pixels: int, channels: int, x: tl.tensor, plus: tl.tensor,
    owners: tl.tensor, frames: int, area: int, FOLD: tl.constexpr, FIRST: tl.constexpr,
    ROWS: tl.constexpr, WIDTH: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    pixel, channel = tile(channels, ROWS, WIDTH)
    real = (pixel < pixels) & (channel < channels)
    here = place(pixel, channel, channels)
    value = tl.load(x + here, real & (channel >= 2 * FOLD), 0)
    for part in tl.static_range(2):
        moves = real & (channel >= part * FOLD) & (channel < (part + 1) * FOLD)
        offset = FIRST * (1 - 2 * part)
        moved = _neighbour(
            x, pixel, channel, channels, moves, owners, frames, area, offset
        )
        value = tl.where(moves, moved, value)
    if plus is not None:
        value += tl.load(plus + here, real, 0)
    tl.store(out + here, value, real)


@triton.jit(do_not_specialize=['pixels', 'frames', 'area'])
def _spread(
    x: tl.tensor, pixels: int, channels: int, stack: tl.tensor,
    owners: tl.tensor, frames: int, area: int,
    TAPS: tl.constexpr, FIRST: tl.constexpr, STEP: tl.constexpr,
    ROWS: tl.constexpr, WIDTH: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    pixel, channel = tile(channels, ROWS, WIDTH)
    real = (pixel < pixels) & (channel < channels)
    for tap in tl.static_range(TAPS):
        offset = FIRST + tap * STEP
        value = _neighbour(
            x, pixel, channel, channels, real, owners, frames, area, offset
        )
        there = place(pixel, tap * channels + channel, TAPS * channels)
        tl.store(stack + there, value, real)


@triton.jit(do_not_specialize=['pixels', 'frames', 'area'])
def _collect(
    out: tl.tensor, pixels: int, channels: int, stack: tl.tensor,
    owners: tl.tensor, frames: int, area: int,
    TAPS: tl.constexpr, FIRST: tl.constexpr, STEP: tl.constexpr,
    ROWS: tl.constexpr, WIDTH: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    pixel, channel = tile(channels, ROWS, WIDTH)
    real = (pixel < pixels) & (channel < channels)
    total = tl.zeros((ROWS, WIDTH), EXACT)
    for tap in tl.static_range(TAPS):
        total += _neighbour(
            stack, pixel, tap * channels + channel, TAPS * channels, real,
            owners, frames, area, -FIRST - tap * STEP,
        ).to(EXACT)  # fmt: skip
    tl.store(out + place(pixel, channel, channels), total, real)


def shift(
    x: Tensor, timeline: Timeline, fold: int, first: int, plus: Tensor | None = None
) -> Tensor:
    """TSM's shift of ``[frames, C, H, W]``, and ``plus`` added to it."""
    x, plus = channels_last(x), None if plus is None else channels_last(plus)
    out, sizes = torch.empty_like(x), (len(x), x.shape[2] * x.shape[3], fold, first)
    launch(_shift, out, x.shape[1], x, plus, timeline.owners, *sizes)
    return out


def _across_taps(
    kernel: object, x: Tensor, stack: Tensor, timeline: Timeline, offsets: range
) -> None:
    frames, height, width, channels = x.shape
    taps = tap_constants(offsets)
    launch(kernel, x, channels, stack, timeline.owners, frames, height * width, *taps)


def spread(x: Tensor, timeline: Timeline, offsets: range) -> Tensor:
    """``[frames, H, W, C]`` to its neighbours, ``[frames, H, W, taps, C]``."""
    stack = x.new_empty(*x.shape[:-1], len(offsets), x.shape[-1])
    _across_taps(_spread, x.contiguous(), stack, timeline, offsets)
    return stack


def collect(stack: Tensor, timeline: Timeline, offsets: range) -> Tensor:
    """The transpose of ``spread``."""
    total = stack.new_empty(*stack.shape[:-2], stack.shape[-1])
    _across_taps(_collect, total, stack.contiguous(), timeline, offsets)
    return total
