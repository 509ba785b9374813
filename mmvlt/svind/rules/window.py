"""Convolutions, pools and resampling: a padding and stride phase per subvideo."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..arguments import Convolution, MaxPool
from ..groups import by_length, on_whole_clips
from ..packed import PackedTensor, is_volume, pack
from ..registry import register_rule
from ..taps import convolve_by_taps


@register_rule(torch.conv3d)
def window(x: PackedTensor, *args: Any, **kwargs: Any) -> Any:
    conv = Convolution(*args, **kwargs)
    if conv.mixes_no_frames or not is_volume(x):
        return NotImplemented
    # A GPU has good 3D kernels, which equal lengths can use as one batch.
    if not conv.is_centred or (len(x.timeline.runs) == 1 and not x.is_cpu):
        return by_length(lambda clips: torch.conv3d(clips, *conv), x)
    return convolve_by_taps(x, conv)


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
def max_window(x: PackedTensor, *args: Any, **kwargs: Any) -> Any:
    if MaxPool(*args, **kwargs).mixes_no_frames:
        return NotImplemented
    return on_whole_clips(F.max_pool3d)(x, *args, **kwargs)


@register_rule(F.pad)
def pad_each(x: PackedTensor, pad: Any, *args: Any, **kwargs: Any) -> Any:
    if not any(pad[4:6]):
        return NotImplemented
    return on_whole_clips(F.pad)(x, pad, *args, **kwargs)


for _function in (F.avg_pool3d, F.lp_pool3d, F.interpolate, torch.conv_transpose3d):
    register_rule(_function)(on_whole_clips(_function))
