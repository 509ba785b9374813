"""Max pooling that remembers each winner in a byte, where torch takes eight."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..fused import channels_last, differentiable_gradients
from .tiles import launch, place, tile


@triton.jit(do_not_specialize=['pixels'])
def _pool(
    out: tl.tensor, pixels: int, channels: int, winners: tl.tensor, x: tl.tensor,
    height: int, width: int, out_height: int, out_width: int,
    SIZE: tl.constexpr, STRIDE: tl.constexpr, PADDING: tl.constexpr,
    ROWS: tl.constexpr, WIDTH: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    pixel, channel = tile(channels, ROWS, WIDTH)
    real = (pixel < pixels) & (channel < channels)
    frame = pixel // (out_height * out_width)
    top = pixel // out_width % out_height * STRIDE - PADDING
    left = pixel % out_width * STRIDE - PADDING
    best = tl.full((ROWS, WIDTH), float('-inf'), EXACT)
    # As in torch, the first of equals wins, and a NaN wins over all.
    winner = tl.maximum(-top, 0) * SIZE + tl.maximum(-left, 0) + 0 * channel
    for step in tl.static_range(SIZE * SIZE):
        row, column = top + step // SIZE, left + step % SIZE
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        source = place((frame * height + row) * width + column, channel, channels)
        value = tl.load(x + source, real & inside, float('-inf')).to(EXACT)
        wins = (value > best) | (value != value)
        best, winner = tl.where(wins, value, best), tl.where(wins, step, winner)
    here = place(pixel, channel, channels)
    tl.store(out + here, best, real)
    tl.store(winners + here, winner, real)


@triton.jit(do_not_specialize=['pixels'])
def _unpool(
    out: tl.tensor, pixels: int, channels: int, winners: tl.tensor, grad: tl.tensor,
    height: int, width: int, out_height: int, out_width: int,
    SIZE: tl.constexpr, STRIDE: tl.constexpr, PADDING: tl.constexpr,
    ROWS: tl.constexpr, WIDTH: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    pixel, channel = tile(channels, ROWS, WIDTH)
    real = (pixel < pixels) & (channel < channels)
    frame = pixel // (height * width)
    y, x = pixel // width % height + PADDING, pixel % width + PADDING
    total = tl.zeros((ROWS, WIDTH), EXACT)
    # Over the windows that hold this pixel, from the last one back.
    for up in tl.static_range((SIZE + STRIDE - 1) // STRIDE):
        for back in tl.static_range((SIZE + STRIDE - 1) // STRIDE):
            row, column = y // STRIDE - up, x // STRIDE - back
            down, along = y - row * STRIDE, x - column * STRIDE
            holds = real & (row >= 0) & (row < out_height) & (down < SIZE)
            holds &= (column >= 0) & (column < out_width) & (along < SIZE)
            window = (frame * out_height + row) * out_width + column
            source = place(window, channel, channels)
            won = tl.load(winners + source, holds, -1) == down * SIZE + along
            total += tl.where(won, tl.load(grad + source, holds, 0).to(EXACT), 0)
    tl.store(out + place(pixel, channel, channels), total, real)


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, size: int, stride: int, padding: int) -> Tensor:
        sides = [(side + 2 * padding - size) // stride + 1 for side in x.shape[2:]]
        out = torch.empty(
            (*x.shape[:2], *sides),
            dtype=x.dtype,
            device=x.device,
            memory_format=torch.channels_last,
        )
        winners = torch.empty_like(out, dtype=torch.int8)
        ctx.sizes = (*x.shape[2:], *sides, size, stride, padding)
        launch(_pool, out, x.shape[1], winners, x, *ctx.sizes)
        ctx.save_for_backward(x, winners)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        x, winners = ctx.saved_tensors
        if torch.is_grad_enabled():
            (out,) = differentiable_gradients(
                lambda x: torch.max_pool2d(x, *ctx.sizes[-3:]), [x], grads[0]
            )
        else:
            out, grad = torch.empty_like(x), channels_last(grads[0])
            launch(_unpool, out, x.shape[1], winners, grad, *ctx.sizes)
        return out, None, None, None


def max_pool(frames: Tensor, size: int, stride: int, padding: int) -> Tensor:
    """``torch.max_pool2d`` with a small square window."""
    return _MaxPool.apply(channels_last(frames), size, stride, padding)
