"""Operations that mix no frames, but need care with a packed tensor."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.modules.utils import _pair, _triple

from ..packed import PackedTensor, claim, pack, unpack
from ..registry import otherwise, register_rule

_NO_PADDING = (0, (0, 0), [0, 0], 'valid')


@register_rule(Tensor.view)
def any_layout(x: PackedTensor, *shape: Any, **kwargs: Any) -> Any:
    """Stock code assumes the default layout, in which these views exist."""
    try:
        x.view(*shape, **kwargs)
    except RuntimeError:
        return pack(x.reshape(*shape), x.timeline)
    return NotImplemented


@register_rule(torch.conv2d)
def narrow_pointwise(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    *rest: Any,
    **named: Any,
) -> Any:
    """Take the stride first, in a 1×1 convolution of fewer than 8 channels.

    On channels-last input, oneDNN's AVX2 kernel for its gradient corrupts the heap.
    """
    if weight.shape[1] >= 8 or weight.shape[2:] != (1, 1) or padding not in _NO_PADDING:
        return NotImplemented
    rows, columns = _pair(stride)[0], _pair(stride)[-1]
    result = torch.conv2d(x[..., ::rows, ::columns], weight, bias, 1, 0, *rest, **named)
    return claim(result, x.timeline) if isinstance(x, PackedTensor) else result


def flat_conv3d(
    clips: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """``conv3d``, as a 2D convolution where the kernel spans only space or only time.

    For a batch of one, torch often picks a slow 3D kernel that also changes the layout.
    """
    window = [_triple(each) for each in (stride, padding, dilation)]
    if clips.ndim == 5 and not isinstance(padding, str) and {*map(len, window)} == {3}:
        idle = [a == (1, 1, 0) for a in zip(weight.shape[2:], *window[:2], strict=True)]
        if idle[0] or (idle[1] and idle[2]):
            # Merge clips with frames, or else rows with columns.
            axis = 0 if idle[0] else 2
            pixels = clips.movedim(1, -1)  # [N, T, H, W, C]
            flat = pixels.flatten(axis, axis + 1).movedim(-1, 1)
            kept: list[Any] = [each[:axis] + each[axis + 1 :] for each in window]
            arguments: Any = flat, weight.squeeze(2 + axis), bias, *kept, groups
            if (result := narrow_pointwise(*arguments)) is NotImplemented:
                result = torch.conv2d(*arguments)
            sizes = pixels.shape[axis : axis + 2]
            return result.movedim(1, -1).unflatten(axis, sizes).movedim(-1, 1)
    return torch.conv3d(clips, weight, bias, stride, padding, dilation, groups)


@register_rule(otherwise(torch.conv3d))
def frame_by_frame(x: PackedTensor, *args: Any, **kwargs: Any) -> Tensor:
    return pack(flat_conv3d(unpack(x), *args, **kwargs), x.timeline)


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
