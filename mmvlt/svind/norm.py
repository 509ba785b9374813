"""Batch norm, a residual and a ReLU as one operation, with fewer passes over memory."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from . import gpu
from .cpu import norm as on_cpu
from .fused import channels_last, differentiable_gradients


def _steps_for(x: Tensor) -> Any:
    if not gpu.has_kernels(x):
        return on_cpu
    from .gpu import norm as on_gpu

    return on_gpu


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
        ctx.steps = steps = _steps_for(x)
        if norm.training:
            affine = (*steps.batch_statistics(x, norm), weight, bias)
        else:
            affine = norm.running_mean, norm.running_var, weight, bias
        out = steps.normalise(x, residual, affine, norm.eps, relu)
        # With no residual, the input tells where the ReLU was shut.
        ctx.save_for_backward(x, None if residual is None else out, *affine)
        ctx.settings = norm.eps, relu, norm.training
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        with torch._C.DisableTorchFunctionSubclass():
            find = _differentiably if torch.is_grad_enabled() else ctx.steps.gradients
            grad, (x, out, *affine) = channels_last(grads[0]), ctx.saved_tensors
            return *find(grad, x, out, affine, *ctx.settings), None, None


def _differentiably(
    grad: Tensor,
    x: Tensor,
    out: Tensor | None,
    affine: tuple,
    eps: float,
    relu: bool,
    training: bool,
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
