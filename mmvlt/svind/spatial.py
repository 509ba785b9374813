"""Convolution and pooling within frames, by the best kernel for its shape."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from . import cpu, gpu
from .arguments import per_axis
from .cpu.pool import max_pool_in_chunks
from .tuning import Tuning, tuning_for
from .winograd import winograd, winograd_is_faster

_STEM = (7, 7), {2}, {3}  # A ResNet's kernel, strides and padding.


class _Unviewed(torch.autograd.Function):
    """A view as a tensor of its own, with no copy.

    An in-place operation on a view loses its hooks, and costs autograd a copy.
    """

    @staticmethod
    def forward(ctx: Any, view: Tensor) -> Tensor:
        return view.detach()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        return grads[0]


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """``torch.conv2d`` of a plain tensor."""
    kernel, strides = weight.shape[2:], per_axis(stride, 2)
    pads = {0} if padding == 'valid' else {*per_axis(padding)}
    tuning = tuning_for(x) if groups == 1 else Tuning()
    if kernel == (1, 1) and pads == {0}:
        places = ..., slice(None, None, strides[0]), slice(None, None, strides[1])
        if weight.shape[1] >= tuning.matrix_product and torch.is_grad_enabled():
            pixels = x[places].movedim(1, -1).contiguous()
            product = F.linear(pixels, weight.flatten(1), bias)
            return _Unviewed.apply(product.movedim(-1, 1))
        if weight.shape[1] < 8:
            # With a stride and channels-last input, oneDNN's AVX2 kernel for the gradient
            # corrupts the heap.
            x, stride = x[places], 1
    if {*per_axis(dilation)} != {1}:
        return torch.conv2d(x, weight, bias, stride, padding, dilation, groups)
    if kernel == (3, 3) and pads == {1}:
        is_wide = min(weight.shape[:2]) >= tuning.winograd and x.dtype == weight.dtype
        if is_wide and {*strides} == {1} and winograd_is_faster(x, weight):
            result = winograd(x, weight)
            return result if bias is None else result.add_(bias[:, None, None])
        is_narrow = x.shape[-1] <= tuning.side_by_side * strides[1]
        if is_narrow and len(x) > 1 and torch.is_grad_enabled():
            return _side_by_side(x, weight, bias, strides)
    if tuning.stem_in_pairs and torch.is_grad_enabled():
        is_stem = weight.shape[1] <= 3 and (kernel, {*strides}, pads) == _STEM
        if is_stem and x.shape[3] % 2 == 0:
            return _in_pairs(x, weight, bias)
    return torch.conv2d(x, weight, bias, stride, padding, 1, groups)


def max_pool2d(
    x: Tensor, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
) -> Tensor:
    """``torch.max_pool2d`` of a plain tensor."""
    sizes = kernel, stride or kernel, padding, dilation
    if gpu.has_kernels(x) and x.ndim == 4 and not ceil_mode:
        rows, columns = zip(*(per_axis(size, 2) for size in sizes), strict=True)
        if rows == columns == (3, 2, 1, 1):  # A ResNet's.
            from .gpu.pool import max_pool

            return max_pool(x, *rows[:3])
    if cpu.has_kernels(x) and x.ndim == 4:
        return max_pool_in_chunks(x, *sizes, ceil_mode)
    return torch.max_pool2d(x, *sizes, ceil_mode)


def _in_pairs(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """A ResNet's stem, with two neighbours as one pixel: AMX wants more channels."""

    def paired(image: Tensor) -> Tensor:
        return image.movedim(1, -1).unflatten(2, (-1, 2)).flatten(3).movedim(-1, 1)

    # Five pairs, of which the middle one starts with the kernel's centre.
    return torch.conv2d(paired(x), paired(F.pad(weight, (1, 2))), bias, (2, 1), (3, 2))


def _side_by_side(
    x: Tensor, weight: Tensor, bias: Tensor | None, strides: Sequence[int]
) -> Tensor:
    """A padded 3×3 convolution on one wide image, with zeros between the frames.

    AMX multiplies up to 32 pixels of a row at once, so short rows waste most of it.
    """
    width, step = x.shape[3], strides[1]
    rows = F.pad(x.permute(2, 0, 3, 1), (0, 0, 0, step - width % step))  # [H, N, W, C]
    image = rows.flatten(1, 2)[None].movedim(-1, 1)
    result = torch.conv2d(image, weight, bias, strides, 1).movedim(1, -1).squeeze(0)
    frames = result.unflatten(1, (len(x), -1))[:, :, : -(-width // step)]
    return frames.permute(1, 3, 0, 2).clone(memory_format=torch.channels_last)
