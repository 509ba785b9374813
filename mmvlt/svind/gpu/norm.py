"""Batch norm, a residual and a ReLU as one operation, with fewer passes over memory."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from . import norm_kernels as kernels
from .tiles import (
    TILE,
    channels_last,
    differentiable_gradients,
    exact_type,
    launch,
    start,
    tile_width,
)

_PROGRAMS = 1024  # For a sum: enough to fill a large GPU.


def _new_parts(x: Tensor, kinds: int) -> tuple[Tensor, int]:
    """Room for the parts of sums over the pixels of ``x``, and how many each has."""
    channels = x.shape[1]
    columns = -(-channels // tile_width(channels))
    runs = max(min(_PROGRAMS, x.numel() // (4 * TILE)) // columns, 1)
    return x.new_empty((kinds, channels, runs), dtype=exact_type(x)), runs


def _batch_statistics(x: Tensor, norm: Any) -> tuple[Tensor, Tensor]:
    """The mean and variance, which also update the running ones."""
    (parts, runs), channels = _new_parts(x, 3), x.shape[1]
    mean, variance = parts.new_empty(channels), parts.new_empty(channels)
    launch(kernels.moments, x, channels, parts, runs, runs=runs)
    running = norm.running_mean, norm.running_var, norm.num_batches_tracked
    arguments = mean, variance, *running, norm.momentum, _PROGRAMS
    start(kernels.statistics, (channels,), parts, runs, *arguments)
    return mean, variance


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor,
        residual: Tensor | None,
        norm: Any,
        relu: bool,
    ) -> Tensor:
        if norm.training:
            affine = (*_batch_statistics(x, norm), weight, bias)
        else:
            affine = norm.running_mean, norm.running_var, weight, bias
        out = torch.empty_like(x)
        launch(kernels.normalise, x, x.shape[1], out, residual, *affine, norm.eps, relu)
        # With no residual, the input tells where the ReLU was shut.
        ctx.save_for_backward(x, None if residual is None else out, *affine)
        ctx.settings = norm.eps, relu, norm.training
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        with torch._C.DisableTorchFunctionSubclass():
            find = _differentiably if torch.is_grad_enabled() else _gradients
            return *find(grads[0], *ctx.settings, *ctx.saved_tensors), None, None


def _gradients(
    grad: Tensor,
    eps: float,
    relu: bool,
    training: bool,
    x: Tensor,
    out: Tensor | None,
    *affine: Tensor,
) -> tuple:
    """Of the input, weight, bias and residual."""
    grad, (parts, runs), channels = channels_last(grad), _new_parts(x, 2), x.shape[1]
    passed = None if out is None else torch.empty_like(x)
    of_x = torch.empty_like(x)
    at_once = None if training else of_x
    arguments = grad, out, passed, at_once, parts, runs, *affine, eps, relu
    launch(kernels.gradient_parts, x, channels, *arguments, runs=runs)
    sums = parts.new_empty(channels), parts.new_empty(channels)
    start(kernels.gradient_sums, (channels,), parts, runs, *sums, _PROGRAMS)
    if training:
        if passed is not None:
            grad, relu = passed, False
        launch(
            kernels.input_gradient, x, channels, grad, of_x, *sums, *affine, eps, relu
        )
    return of_x, *sums, passed


def _differentiably(
    grad: Tensor,
    eps: float,
    relu: bool,
    training: bool,
    x: Tensor,
    out: Tensor | None,
    *affine: Tensor,
) -> tuple:
    def by_torch(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        mean, variance = (None, None) if training else affine[:2]
        y = F.batch_norm(x, mean, variance, weight, bias, training, eps=eps)
        return y.relu() if relu and out is None else y

    passed = grad if out is None else grad.masked_fill(out <= 0, 0)
    found = differentiable_gradients(by_torch, [x, *affine[2:]], passed)
    return *found, None if out is None else passed


def normalised(norm: Any, x: Tensor, relu: bool, residual: Tensor | None) -> Tensor:
    """``norm(x)``, ``relu(norm(x))`` or ``relu(norm(x) + residual)``."""
    residual = None if residual is None else channels_last(residual)
    return _Norm.apply(channels_last(x), norm.weight, norm.bias, residual, norm, relu)
