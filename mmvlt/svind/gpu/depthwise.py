"""A depthwise 3D convolution within subvideos, as one kernel.

Tap by tap it takes about a hundred of torch's operations, and the GPU waits for the host.
A program works on a block of one row of ``[frames, H, W * C]``, so most of its indexing is
scalar. The "far" tensor is the one that it reads neighbours from.
"""

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..timeline import Timeline
from .neighbours import is_own
from .tiles import differentiable_gradients, exact_type, place, start

_BLOCK = 1024
# For the weights' gradient. They all fit on a large GPU at once, so taps share its cache.
_PROGRAMS = 1536
_ANY_SIZE = ['frames', 'height', 'width', 'far_height', 'far_width']


@triton.jit
def _partner(
    near: tl.tensor, step: int, size: int,
    STRIDE: tl.constexpr, PADDING: tl.constexpr, BACK: tl.constexpr,
) -> tuple:  # fmt: skip
    """The row that a result's row reads, or ``BACK`` the reverse, and if it exists."""
    if BACK:
        reach = near + PADDING - step
        far = reach // STRIDE
        exists = (reach >= 0) & (reach % STRIDE == 0)
    else:
        far = near * STRIDE - PADDING + step
        exists = far >= 0
    return far, exists & (far < size)


@triton.jit
def _both(mask: tl.tensor, scalar: tl.tensor) -> tl.tensor:
    """Triton 3.9's interpreter spreads a scalar's truth as integers, which are no mask."""
    return (mask & scalar) != 0


@triton.jit(do_not_specialize=_ANY_SIZE)
def _convolve(
    out: tl.tensor, far: tl.tensor, kernel: tl.tensor, owners: tl.tensor, channels: int,
    frames: int, height: int, width: int, far_height: int, far_width: int,
    TAPS: tl.constexpr, FIRST: tl.constexpr, STEP: tl.constexpr,
    SIZE: tl.constexpr, STRIDE: tl.constexpr, PADDING: tl.constexpr, BACK: tl.constexpr,
    BLOCK: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    """With a ``kernel [taps * SIZE * SIZE, C]``. ``BACK`` gives the input's gradient."""
    blocks = tl.cdiv(width * channels, BLOCK)
    line = tl.program_id(0) // blocks
    spot = tl.program_id(0) % blocks * BLOCK + tl.arange(0, BLOCK)
    frame, channel, real = line // height, spot % channels, spot < width * channels
    total = tl.zeros((BLOCK,), EXACT)
    for along in tl.static_range(SIZE):
        column, inside = _partner(
            spot // channels, along, far_width, STRIDE, PADDING, BACK
        )
        for tap in range(TAPS):
            offset = (FIRST + tap * STEP) * (1 - 2 * BACK)
            in_time = is_own(owners, frame, frames, offset)
            for down in tl.static_range(SIZE):
                row, exists = _partner(
                    line % height, down, far_height, STRIDE, PADDING, BACK
                )
                origin = far + place(
                    (frame + offset) * far_height + row, 0, far_width * channels
                )
                wanted = _both(real & inside, in_time & exists)
                value = tl.load(origin + (column * channels + channel), wanted, 0)
                weights = kernel + ((tap * SIZE + down) * SIZE + along) * channels
                total += value.to(EXACT) * tl.load(weights + channel).to(EXACT)
    tl.store(out + place(line, spot, width * channels), total, real)


@triton.jit(do_not_specialize=_ANY_SIZE)
def _kernel_gradient(
    grad: tl.tensor, far: tl.tensor, parts: tl.tensor, owners: tl.tensor, channels: int,
    frames: int, height: int, width: int, far_height: int, far_width: int,
    TAPS: tl.constexpr, FIRST: tl.constexpr, STEP: tl.constexpr,
    SIZE: tl.constexpr, STRIDE: tl.constexpr, PADDING: tl.constexpr,
    BLOCK: tl.constexpr, EXACT: tl.constexpr,
) -> None:  # fmt: skip
    """Each run's share of it, in ``parts [taps * SIZE * SIZE, runs, W, C]``."""
    step, run, runs = tl.program_id(1), tl.program_id(2), tl.num_programs(2)
    spot = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    offset, real = FIRST + step // (SIZE * SIZE) * STEP, spot < width * channels
    column, inside = _partner(
        spot // channels, step % SIZE, far_width, STRIDE, PADDING, False
    )
    source, down = column * channels + spot % channels, step // SIZE % SIZE
    total = tl.zeros((BLOCK,), EXACT)
    for turn in range(tl.cdiv(frames * height, runs)):
        line = turn * runs + run
        frame = line // height
        row, exists = _partner(line % height, down, far_height, STRIDE, PADDING, False)
        origin = far + place(
            (frame + offset) * far_height + row, 0, far_width * channels
        )
        wanted = _both(real & inside, exists & is_own(owners, frame, frames, offset))
        slope = tl.load(grad + place(line, 0, width * channels) + spot, wanted, 0)
        total += tl.load(origin + source, wanted, 0).to(EXACT) * slope.to(EXACT)
    tl.store(parts + place(step * runs + run, spot, width * channels), total, real)


def _launch(
    kernel: Any, grid: tuple[int, ...], near: Tensor, far: Tensor, *others: Any
) -> None:
    """``others`` are the kernel's two other tensors, then its constants."""
    sizes = near.shape[3], *near.shape[:3], *far.shape[1:3]
    constants = *others[2:], _BLOCK, exact_type(near)
    start(kernel, grid, near, far, *others[:2], *sizes, *constants)


def _blocks(x: Tensor) -> int:
    return -(-x.shape[2] * x.shape[3] // _BLOCK)


def _fill(out: Tensor, far: Tensor, *others: Any) -> Tensor:
    _launch(_convolve, (len(out) * out.shape[1] * _blocks(out),), out, far, *others)
    return out


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        owners: Tensor,
        window: tuple[int, ...],
        by_torch: Callable[[Tensor, Tensor], Tensor],
    ) -> Tensor:
        (frames, *sides, channels), (size, stride, padding) = x.shape, window[3:]
        fewer = [(side + 2 * padding - size) // stride + 1 for side in sides]
        kernel = weight.flatten(1).T.contiguous()
        ctx.save_for_backward(x, weight, kernel, owners)
        ctx.window, ctx.by_torch = window, by_torch
        return _fill(
            x.new_empty(frames, *fewer, channels), x, kernel, owners, *window, False
        )

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        x, weight, kernel, owners = ctx.saved_tensors
        if torch.is_grad_enabled():
            found = differentiable_gradients(ctx.by_torch, [x, weight], grads[0])
            return *found, None, None, None
        grad = grads[0].contiguous()
        of_x = _fill(torch.empty_like(x), grad, kernel, owners, *ctx.window, True)
        blocks, steps = _blocks(grad), len(kernel)
        runs = max(
            min(_PROGRAMS // (blocks * steps), len(grad) * grad.shape[1] // 8), 1
        )
        exact = torch.promote_types(x.dtype, torch.float32)
        parts = x.new_empty((steps, runs, *grad.shape[2:]), dtype=exact)
        _launch(
            _kernel_gradient, (blocks, steps, runs), grad, x, parts, owners, *ctx.window
        )
        return of_x, parts.sum((1, 2)).T.reshape(weight.shape), None, None, None


def depthwise(
    pixels: Tensor,
    weight: Tensor,
    timeline: Timeline,
    offsets: range,
    stride: int,
    padding: int,
    by_torch: Callable[[Tensor, Tensor], Tensor],
) -> Tensor:
    """``by_torch(pixels, weight)`` of ``[frames, H, W, C]``, for a square window."""
    if torch.is_autocast_enabled('cuda') and pixels.dtype != torch.float64:
        pixels = pixels.to(torch.get_autocast_dtype('cuda'))
    window = len(offsets), offsets.start, offsets.step, weight.shape[3], stride, padding
    return _Depthwise.apply(
        pixels.contiguous(), weight.to(pixels.dtype), timeline.owners, window, by_torch
    )
