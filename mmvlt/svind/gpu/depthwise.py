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

from ..arguments import Convolution
from ..fused import differentiable_gradients
from ..timeline import Timeline
from .neighbours import is_own
from .tiles import IN_TRITON, exact_type, place, start, tap_constants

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


def _sizes(near: Tensor, far: Tensor) -> tuple[int, ...]:
    return near.shape[3], *near.shape[:3], *far.shape[1:3]


def _blocks(x: Tensor) -> int:
    return -(-x.shape[2] * x.shape[3] // _BLOCK)


def _fill(
    out: Tensor, far: Tensor, kernel: Tensor, owners: Tensor, window: tuple, back: bool
) -> Tensor:
    grid = (len(out) * out.shape[1] * _blocks(out),)
    constants = *window, back, _BLOCK, IN_TRITON[exact_type(out)]
    start(_convolve, grid, out, far, kernel, owners, *_sizes(out, far), *constants)
    return out


def _of_kernel(grad: Tensor, x: Tensor, owners: Tensor, window: tuple) -> Tensor:
    """The gradient ``[taps * size * size, C]``."""
    blocks, steps, exact = _blocks(grad), window[0] * window[3] ** 2, exact_type(x)
    runs = max(min(_PROGRAMS // (blocks * steps), len(grad) * grad.shape[1] // 8), 1)
    parts = x.new_empty((steps, runs, *grad.shape[2:]), dtype=exact)
    numbers = *_sizes(grad, x), *window, _BLOCK, IN_TRITON[exact]
    start(_kernel_gradient, (blocks, steps, runs), grad, x, parts, owners, *numbers)
    return parts.sum((1, 2))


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
        out = x.new_empty(frames, *fewer, channels)
        return _fill(out, x, kernel, owners, window, back=False)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        x, weight, kernel, owners = ctx.saved_tensors
        if torch.is_grad_enabled():
            found = differentiable_gradients(ctx.by_torch, [x, weight], grads[0])
            return *found, None, None, None
        grad, of_x, of_weight = grads[0].contiguous(), None, None
        if ctx.needs_input_grad[0]:
            of_x = _fill(
                torch.empty_like(x), grad, kernel, owners, ctx.window, back=True
            )
        if ctx.needs_input_grad[1]:
            of_weight = _of_kernel(grad, x, owners, ctx.window).T.reshape(weight.shape)
        return of_x, of_weight, None, None, None


def depthwise(
    pixels: Tensor,
    conv: Convolution,
    timeline: Timeline,
    by_torch: Callable[[Tensor, Tensor], Tensor],
) -> Tensor:
    """``by_torch(pixels, weight)`` of ``[frames, H, W, C]``, for a square window."""
    if torch.is_autocast_enabled('cuda') and pixels.dtype != torch.float64:
        pixels = pixels.to(torch.get_autocast_dtype('cuda'))
    weight = conv.weight.to(pixels.dtype)
    (stride, _), (padding, _), *_ = conv.in_space
    window = *tap_constants(conv.offsets), weight.shape[3], stride, padding
    return _Depthwise.apply(
        pixels.contiguous(), weight, timeline.owners, window, by_torch
    )
