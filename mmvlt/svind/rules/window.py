"""Convolutions, pools and resampling: a padding and stride phase per subvideo."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..groups import by_length, on_whole_clips
from ..packed import PackedTensor, is_volume, pack, timeline_of, unpack
from ..registry import register_rule
from ..taps import Window, convolve_by_taps, per_axis


@register_rule(torch.conv3d)
def window(
    x: PackedTensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    shape = Window(*args, **kwargs)
    if shape.mixes_no_frames(weight) or not is_volume(x):
        return NotImplemented
    timeline = timeline_of(x)
    # A GPU has good 3D kernels, which equal lengths can use as one batch.
    if not shape.centres(weight) or (len(timeline.runs) == 1 and not x.is_cpu):
        return by_length(lambda clips: torch.conv3d(clips, weight, bias, *shape), x)
    result = convolve_by_taps(unpack(x), timeline, weight, bias, shape)
    return pack(result, timeline.strided(per_axis(shape.stride)[0]))


@register_rule(torch.conv1d)
def window_1d(x: PackedTensor, weight: Tensor, *args: Any, **kwargs: Any) -> Any:
    """Only ``[1, C, frames]`` is surely time; the probe refuses other uses on time."""
    if x.ndim != 3 or len(x) != 1 or not x.shape[2] == x.timeline.total > 1:
        return NotImplemented

    def convolve(clips: Tensor) -> Tensor:
        return torch.conv1d(clips.flatten(2), weight, *args, **kwargs)[..., None, None]

    result = by_length(convolve, pack(x[..., None, None], x.timeline))
    return pack(result.flatten(2), result.timeline)


@register_rule(F.max_pool3d)
def max_window(
    x: PackedTensor, kernel_size: Any, stride: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if per_axis(kernel_size)[0] == per_axis(stride or kernel_size)[0] == 1:
        return NotImplemented
    return on_whole_clips(F.max_pool3d)(x, kernel_size, stride, *args, **kwargs)


@register_rule(F.pad)
def pad_each(x: PackedTensor, pad: Any, *args: Any, **kwargs: Any) -> Any:
    if not any(pad[4:6]):
        return NotImplemented
    return on_whole_clips(F.pad)(x, pad, *args, **kwargs)


for _function in (F.avg_pool3d, F.lp_pool3d, F.interpolate, torch.conv_transpose3d):
    register_rule(_function)(on_whole_clips(_function))
