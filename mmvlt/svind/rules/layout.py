"""Operations that mix no frames, but need care with a packed tensor."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from ..packed import PackedTensor, claim, pack, unpack
from ..registry import register_rule


@register_rule(Tensor.view)
def any_layout(x: PackedTensor, *shape: Any, **kwargs: Any) -> Any:
    """Stock code assumes the default layout, in which these views exist."""
    try:
        x.view(*shape, **kwargs)
    except RuntimeError:
        return pack(x.reshape(*shape), x.timeline)
    return NotImplemented


@register_rule(Tensor.type_as)
def only_the_type(x: PackedTensor, other: Tensor) -> Tensor:
    return pack(x.type_as(other), x.timeline)


@register_rule(F.batch_norm)
def unambiguous_layout(x: PackedTensor, *args: Any, **kwargs: Any) -> Any:
    """Give a batch of one the strides of a fresh channels-last tensor.

    Torch's CPU kernel guesses layouts from strides, the batch axis's included. If it
    takes input and gradient for the default layout, and one is not, the gradient comes
    out wrong. It never takes these strides for the default layout.
    """
    if len(x) > 1 or x.ndim < 4:
        return NotImplemented
    pixels_last = x.movedim(1, -1)
    tidy = pixels_last.flatten().view(pixels_last.shape).movedim(-1, 1)
    if tidy.stride() == x.stride():
        return NotImplemented
    return claim(F.batch_norm(tidy, *args, **kwargs), x.timeline)


@register_rule(nn.SyncBatchNorm)
def pooled_statistics(module: nn.SyncBatchNorm, x: PackedTensor) -> Tensor:
    """Its collectives get plain tensors."""
    return claim(nn.SyncBatchNorm.forward(module, unpack(x)), x.timeline)
