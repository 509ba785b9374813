"""Operations that mix no frames, but need care with a packed tensor."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..packed import (
    PackedTensor,
    as_volume,
    claim,
    frames_first,
    pack,
    unpack,
)
from ..registry import otherwise, register_rule
from ..spatial import conv2d
from ..taps import Window, convolve_by_taps, per_axis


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
def frame_by_frame(
    x: PackedTensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    window = Window(*args, **kwargs)
    if x.ndim != 5 or not window.mixes_no_frames(weight):
        return NotImplemented
    return pack(
        convolve_by_taps(unpack(x), x.timeline, weight, bias, window), x.timeline
    )


@register_rule(otherwise(F.max_pool3d))
def pool_frames(
    x: PackedTensor, kernel_size: Any, stride: Any = None, **options: Any
) -> Any:
    """In 3D, the gradient of a batch of one comes back in the wrong layout."""
    if x.ndim != 5 or len(x) != 1 or per_axis(options['padding'])[0]:
        return NotImplemented
    sizes = kernel_size, stride or kernel_size, options['padding'], options['dilation']
    in_space: Any = [per_axis(size)[1:] for size in sizes]
    in_space.append(options['ceil_mode'])
    frames = torch.max_pool2d(frames_first(unpack(x)), *in_space)
    return pack(as_volume(frames), x.timeline)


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
