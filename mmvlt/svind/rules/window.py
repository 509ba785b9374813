"""Convolutions over time: each subvideo has its own padding and stride phase."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.modules.utils import _triple

from ..errors import FrameCountError
from ..packed import PackedTensor, pack, timeline_of
from ..registry import register_rule
from ..timeline import Timeline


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
    span = _triple(dilation)[0] * (weight.shape[2] - 1) + 1
    in_time = (span, _triple(stride)[0], _triple(padding)[0])
    if in_time == (1, 1, 0):
        return NotImplemented
    timeline = timeline_of(x)
    gaps = timeline.keep(('gaps', in_time), lambda: _plan_gaps(timeline, *in_time))
    # As [1, frames, H, W, C], so that whole frames are copied and stay channels-last.
    frames = x.movedim(1, -1)
    spaced = frames.new_zeros(1, gaps.size, *frames.shape[2:])
    spaced.index_copy_(1, gaps.inputs, frames)
    result = torch.conv3d(
        spaced.movedim(-1, 1), weight, bias, stride, padding, dilation, groups
    )
    real = result.movedim(1, -1).index_select(1, gaps.outputs)
    return pack(real.movedim(-1, 1), gaps.timeline)
