"""Convolution within frames, by the best kernel for its shape."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .arguments import per_axis
from .winograd import winograd, winograd_is_faster

_WIDE = 512  # From these channels, a matrix product finds a 1×1 gradient faster.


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
    is_tuned = groups == 1 and _is_tuned_for(x, weight)
    if kernel == (1, 1) and pads == {0}:
        places = ..., slice(None, None, strides[0]), slice(None, None, strides[1])
        if is_tuned and weight.shape[1] >= _WIDE and torch.is_grad_enabled():
            pixels = x[places].movedim(1, -1).contiguous()
            # No view: an in-place operation on one loses its hooks.
            return F.linear(pixels, weight.flatten(1), bias).movedim(-1, 1).clone()
        if weight.shape[1] < 8:
            # With a stride and channels-last input, oneDNN's AVX2 kernel for the gradient
            # corrupts the heap.
            x, stride = x[places], 1
    is_usual = kernel == (3, 3) and {*strides, *pads, *per_axis(dilation)} == {1}
    if is_tuned and is_usual and winograd_is_faster(x, weight):
        result = winograd(x, weight)
        return result if bias is None else result.add_(bias[:, None, None])
    return torch.conv2d(x, weight, bias, stride, padding, dilation, groups)


def _is_tuned_for(x: Tensor, weight: Tensor) -> bool:
    """Wider or narrower arithmetic than AVX2's float32 is unmeasured, and left to torch."""
    return (
        x.is_cpu
        and x.ndim == 4
        and x.dtype == weight.dtype == torch.float32
        and not torch._C._is_any_autocast_enabled()
        and torch.backends.cpu.get_cpu_capability() == 'AVX2'
    )
