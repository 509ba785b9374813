"""Convolution within frames, by the best kernel for its shape."""

from typing import Any

import torch
from torch import Tensor

from .windows import per_axis
from .winograd import winograd, winograd_is_faster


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
    if kernel == (1, 1) and pads == {0} and weight.shape[1] < 8:
        # With a stride and channels-last input, oneDNN's AVX2 kernel for the gradient
        # corrupts the heap.
        x, stride = x[..., :: strides[0], :: strides[1]], 1
    usual = kernel == (3, 3) and {*strides, *pads, *per_axis(dilation), groups} == {1}
    if usual and x.ndim == 4 and winograd_is_faster(x, weight):
        result = winograd(x, weight)
        return result if bias is None else result.add_(bias[:, None, None])
    return torch.conv2d(x, weight, bias, stride, padding, dilation, groups)
