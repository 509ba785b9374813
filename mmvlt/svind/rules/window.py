"""Convolutions, pools and resampling: a padding and stride phase per subvideo."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.modules.utils import _triple

from ..errors import FrameCountError
from ..groups import by_length, on_whole_clips
from ..packed import PackedTensor, is_volume, pack, timeline_of
from ..registry import register_rule
from ..timeline import Timeline
from .layout import flat_conv3d

# Below these, convolving by rows saves less than its copies cost.
_FEWEST_ROWS, _FEWEST_CHANNELS = 8, 65


class _Gaps(NamedTuple):
    """A timeline with zero frames between its subvideos."""

    size: int  # Frames, gaps included.
    inputs: Tensor  # Where the real frames go.
    outputs: Tensor  # Which results are real.
    timeline: Timeline  # Of those results.


def _plan_gaps(timeline: Timeline, span: int, stride: int, padding: int) -> _Gaps:
    inputs: list[int] = []
    outputs: list[int] = []
    lengths = []
    start = 0
    for length in timeline.lengths:
        steps = (length + 2 * padding - span) // stride + 1
        if steps < 1:
            raise FrameCountError(
                f'A window of {span} frames does not fit a subvideo of {length}.'
            )
        inputs += range(start, start + length)
        outputs += range(start // stride, start // stride + steps)
        lengths.append(steps)
        # Neighbours share one gap; rounding up restarts the stride's phase.
        start = -(-(start + length + padding) // stride) * stride
    return _Gaps(
        inputs[-1] + 1,
        timeline.index(inputs),
        timeline.index(outputs),
        timeline.with_lengths(lengths),
    )


def _convolve_with_gaps(
    x: PackedTensor,
    convolve: Callable[[Tensor], Tensor],
    in_time: tuple[int, int, int],
    by_rows: bool,
) -> PackedTensor:
    timeline = timeline_of(x)
    gaps = timeline.keep(('gaps', in_time), lambda: _plan_gaps(timeline, *in_time))
    # As [1, frames, H, W, C], so that whole frames are copied and stay channels-last.
    batch_axis = 2 if by_rows else 0
    frames = x.movedim(1, -1).transpose(0, batch_axis)
    spaced = frames.new_zeros(len(frames), gaps.size, *frames.shape[2:])
    spaced.index_copy_(1, gaps.inputs, frames)
    result = convolve(spaced.movedim(-1, 1)).movedim(1, -1).transpose(0, batch_axis)
    real = result.index_select(1, gaps.outputs)
    return pack(real.movedim(-1, 1), gaps.timeline)


@register_rule(torch.conv3d)
def window(
    x: PackedTensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    def convolve(clips: Tensor) -> Tensor:
        return flat_conv3d(clips, weight, bias, stride, padding, dilation, groups)

    span = _triple(dilation)[0] * (weight.shape[2] - 1) + 1
    named = isinstance(padding, str)
    in_time = (span, _triple(stride)[0], 0 if named else _triple(padding)[0])
    if in_time == (1, 1, 0) or not is_volume(x):
        return NotImplemented
    if named or in_time[1] > 1 or len(x.timeline.runs) == 1:
        return by_length(convolve, x)
    # A CPU shares out the weights' gradient by batch, so unmixed rows become the batch.
    across_rows = (weight.shape[3], _triple(stride)[1], _triple(padding)[1])
    large = x.shape[3] >= _FEWEST_ROWS and weight.shape[1] >= _FEWEST_CHANNELS
    by_rows = x.is_cpu and across_rows == (1, 1, 0) and large
    return _convolve_with_gaps(x, convolve, in_time, by_rows)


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
    if _triple(kernel_size)[0] == _triple(stride or kernel_size)[0] == 1:
        return NotImplemented
    return on_whole_clips(F.max_pool3d)(x, kernel_size, stride, *args, **kwargs)


@register_rule(F.pad)
def pad_each(x: PackedTensor, pad: Any, *args: Any, **kwargs: Any) -> Any:
    if not any(pad[4:6]):
        return NotImplemented
    return on_whole_clips(F.pad)(x, pad, *args, **kwargs)


for _function in (F.avg_pool3d, F.lp_pool3d, F.interpolate, torch.conv_transpose3d):
    register_rule(_function)(on_whole_clips(_function))
