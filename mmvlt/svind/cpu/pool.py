"""Max pooling that keeps neither its input nor eight bytes for each winner."""

from typing import Any

import torch
from torch import Tensor

from . import chunks
from .memory import empty_image


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, *sizes: Any) -> Tensor:
        out = empty_image(x, (len(x), *torch.max_pool2d(x[:0], *sizes).shape[1:]))
        index = torch.int16 if x.shape[2] * x.shape[3] <= 2**15 else torch.int32
        is_training = ctx.needs_input_grad[0]
        winners = torch.empty_like(out, dtype=index) if is_training else None
        for frames, result, places in chunks(x, out, winners):
            result[:], found = torch.ops.aten.max_pool2d_with_indices(frames, *sizes)
            if places is not None:
                places.copy_(found)
        ctx.save_for_backward(winners)
        ctx.shape, ctx.sizes = x.shape, sizes
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        of_x = empty_image(grads[0], ctx.shape)
        for result, grad, places in chunks(of_x, grads[0], *ctx.saved_tensors):
            result[:] = torch.ops.aten.max_pool2d_with_indices_backward(
                grad, result, *ctx.sizes, places.long()
            )
        return of_x, *[None] * len(ctx.sizes)


def max_pool_in_chunks(frames: Tensor, *sizes: Any) -> Tensor:
    """``torch.max_pool2d``, with all its arguments."""
    return _MaxPool.apply(frames, *sizes)
