"""The steps of ``svind.norm`` on a GPU."""

from typing import Any

import torch
from torch import Tensor

from . import norm_kernels as kernels
from .tiles import TILE, exact_type, launch, start, tile_width

_PROGRAMS = 1024  # For a sum: enough to fill a large GPU.


def _new_parts(x: Tensor, kinds: int) -> tuple[Tensor, int]:
    """Room for the parts of sums over the pixels of ``x``, and how many each has."""
    channels = x.shape[1]
    columns = -(-channels // tile_width(channels))
    runs = max(min(_PROGRAMS, x.numel() // (4 * TILE)) // columns, 1)
    return x.new_empty((kinds, channels, runs), dtype=exact_type(x)), runs


def batch_statistics(x: Tensor, norm: Any) -> tuple[Tensor, Tensor]:
    """The mean and variance, which also update the running ones."""
    (parts, runs), channels = _new_parts(x, 3), x.shape[1]
    mean, variance = parts.new_empty(channels), parts.new_empty(channels)
    launch(kernels.moments, x, channels, parts, runs, runs=runs)
    running = norm.running_mean, norm.running_var, norm.num_batches_tracked
    arguments = mean, variance, *running, norm.momentum, _PROGRAMS
    start(kernels.statistics, (channels,), parts, runs, *arguments)
    return mean, variance


def normalise(
    x: Tensor, residual: Tensor | None, affine: tuple, eps: float, relu: bool
) -> Tensor:
    out = torch.empty_like(x)
    launch(kernels.normalise, x, x.shape[1], out, residual, *affine, eps, relu)
    return out


def gradients(
    grad: Tensor,
    x: Tensor,
    out: Tensor | None,
    affine: tuple,
    eps: float,
    relu: bool,
    training: bool,
) -> tuple:
    """Of the input, weight, bias and residual."""
    (parts, runs), channels = _new_parts(x, 2), x.shape[1]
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
