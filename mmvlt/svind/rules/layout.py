"""Operations that mix no frames, but need care with a packed tensor."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..arguments import Convolution, MaxPool
from ..packed import PackedTensor, as_volume, claim, frames_first, pack, unpack
from ..registry import otherwise, register_rule
from ..spatial import conv2d, max_pool2d


@register_rule(Tensor.view)
def any_layout(x: PackedTensor, *shape: Any, **kwargs: Any) -> Any:
    """Stock code assumes the default layout, in which these views exist."""
    try:
        x.view(*shape, **kwargs)
    except RuntimeError:
        return pack(x.reshape(*shape), x.timeline)
    return NotImplemented


@register_rule(otherwise(torch.conv2d))
def best_kernel(x: PackedTensor, *args: Any, **kwargs: Any) -> Tensor:
    return claim(conv2d(unpack(x), *args, **kwargs), x.timeline)


@register_rule(otherwise(torch.conv3d))
def frame_by_frame(x: PackedTensor, *args: Any, **kwargs: Any) -> Any:
    conv = Convolution(*args, **kwargs)
    if x.ndim != 5 or not len(x) or not conv.mixes_no_frames:
        return NotImplemented
    # Few views: each costs the host about as much as a small layer costs a GPU.
    frames, kernel = x.transpose(1, 2).flatten(0, 1), conv.weight.squeeze(2)
    result = conv2d(frames, kernel, conv.bias, *conv.in_space)
    return claim(result.unflatten(0, (len(x), -1)).transpose(1, 2), x.timeline)


@register_rule(otherwise(F.max_pool3d))
def pool_frames(x: PackedTensor, *args: Any, **kwargs: Any) -> Any:
    """In 3D, the gradient of a batch of one comes back in the wrong layout."""
    pool = MaxPool(*args, **kwargs)
    if x.ndim != 5 or len(x) != 1 or not pool.mixes_no_frames:
        return NotImplemented
    flat: Any = [*(size[1:] for size in pool.sizes), pool.ceil_mode]
    return pack(as_volume(max_pool2d(frames_first(unpack(x)), *flat)), x.timeline)


@register_rule(otherwise(F.max_pool2d))
def best_pool(x: PackedTensor, *args: Any, **kwargs: Any) -> Tensor:
    return claim(max_pool2d(unpack(x), *MaxPool(*args, **kwargs)[:5]), x.timeline)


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
