"""The steps of ``svind.norm`` on a CPU."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from . import chunks
from .memory import empty_image

_aten = torch.ops.aten


def _flat(x: Tensor) -> Tensor:
    """A channels-last tensor as ``[pixels, C]``."""
    return x.movedim(1, -1).view(-1, x.shape[1])


def _pixels(first: Tensor, *others: Tensor | None) -> Iterator[tuple]:
    return chunks(_flat(first), *(x if x is None else _flat(x) for x in others))


def _line(affine: tuple, eps: float) -> tuple[Tensor, Tensor]:
    """The norm's slope and intercept."""
    mean, variance, weight, bias = affine
    slope = weight * (variance + eps).rsqrt()
    return slope, bias - mean * slope


def batch_statistics(x: Tensor, norm: Any) -> tuple[Tensor, Tensor]:
    """The mean and variance, which also update the running ones."""
    norm.num_batches_tracked.add_(1)
    running = norm.running_mean, norm.running_var
    return torch.batch_norm_update_stats(_flat(x), *running, norm.momentum)


def normalise(
    x: Tensor, residual: Tensor | None, affine: tuple, eps: float, relu: bool
) -> Tensor:
    out, (slope, intercept) = empty_image(x), _line(affine, eps)
    for values, added, result in _pixels(x, residual, out):
        torch.addcmul(intercept, values, slope, out=result)
        if added is not None:
            result.add_(added)
        if relu:
            result.relu_()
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
    (mean, variance, weight, _), (slope, intercept) = affine, _line(affine, eps)
    scale, sums = (variance + eps).rsqrt(), x.new_zeros(2, x.shape[1])
    only_sums = weight, None, None, mean, scale, True, eps, [False, True, True]
    passed = empty_image(x) if relu else grad
    for grads, values, gate, result in _pixels(grad, x, out, passed):
        if relu:
            if gate is None:
                gate = torch.addcmul(intercept, values, slope, out=result)
            _aten.threshold_backward(grads, gate, 0, grad_input=result)
        parts = _aten.native_batch_norm_backward(result, values, *only_sums)[1:]
        sums += torch.stack(parts)
    # Through the batch's statistics, each value gets a gradient that is linear in it.
    of_weight, of_bias = sums * x.shape[1] / x.numel()
    by_value = -slope * scale * of_weight
    constant = -slope * of_bias - mean * by_value
    of_x = passed if relu and out is None else empty_image(x)
    for grads, values, result in _pixels(passed, x, of_x):
        if training:
            torch.addcmul(constant, grads, slope, out=result).addcmul_(values, by_value)
        else:
            torch.mul(grads, slope, out=result)
    return of_x, *sums, None if out is None else passed
