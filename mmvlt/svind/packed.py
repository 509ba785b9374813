"""Tensors that carry their timeline through a network.

Lengths travel with the data and not in shared state, so two pathways, two passes
before one backward pass, and blocks that rerun during it all find their own.
"""

from collections.abc import Iterator
from typing import Any, cast

import torch
from torch import Tensor
from torch.overrides import get_default_nowrap_functions

from .errors import FrameCountError, FrameMixingError
from .registry import function_rules
from .timeline import Timeline

_BACKWARD = (Tensor.backward, torch.autograd.backward, torch.autograd.grad)
_BROADCASTING = {'add', 'sub', 'mul', 'div', 'truediv', 'expand_as'}


class PackedTensor(Tensor):
    """Frames on a timeline: ``[frames, C, H, W]`` or ``[1, C, frames, H, W]``.

    Whatever a torch function computes from one is on the same timeline, unless the
    function has a rule.
    """

    timeline: Timeline

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if not args and 'input' in kwargs and any(function_rules(func)):
            kwargs = dict(kwargs)
            args = (kwargs.pop('input'),)  # Rules look for the first argument.
        if func in _BACKWARD and any(isinstance(x, cls) for x in tensors_in(args[0])):
            # Not under the switch below: blocks that rerun need their timelines.
            with torch.enable_grad():
                roots = [unpack(root) for root in tensors_in(args[0])]
            return func(roots[0] if len(roots) == 1 else roots, *args[1:], **kwargs)
        with torch._C.DisableTorchFunctionSubclass():
            if isinstance(func, torch._ops.OpOverload):
                # A dispatch mode, such as a profiler's, is repeating an inner call.
                return func(*args, **kwargs)
            if args and isinstance(args[0], cls):
                for rule in function_rules(func):
                    result = rule(*args, **kwargs)
                    if result is not NotImplemented:
                        return result
            inputs = list(tensors_in([args, list(kwargs.values())]))
            timelines = {
                x.timeline.lengths: x.timeline for x in inputs if type(x) is cls
            }
            timeline = max(timelines.values(), key=lambda each: each.total)
            if len(timelines) > 1:
                args = _broadcast(func, args, timeline, list(timelines))
            result = func(*args, **kwargs)
        if func not in get_default_nowrap_functions():
            for output in tensors_in(result):
                # `buffer.type_as(x)` hands back the buffer, which must stay plain.
                is_new = type(output) is Tensor and not any(output is x for x in inputs)
                if is_new and output.ndim:
                    claim(output, timeline)
        return result


def _broadcast(func: Any, args: tuple, timeline: Timeline, splits: list) -> tuple:
    """Repeat operands that have one step per subvideo, such as a gate, along it."""
    name = func.__name__.strip('_')
    if name not in _BROADCASTING or {*splits} != {
        timeline.lengths,
        (1,) * len(timeline),
    }:
        raise FrameCountError(
            f'{name} joins paths whose subvideos have different lengths: {splits}.'
        )
    return tuple(
        x.index_select(time_axis(x), timeline.owners)
        if isinstance(x, PackedTensor) and x.timeline.total < timeline.total
        else x
        for x in args
    )


def tensors_in(value: Any) -> Iterator[Tensor]:
    """The tensors in nested lists and tuples."""
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item)


def claim(fresh: Tensor, timeline: Timeline) -> PackedTensor:
    """Put a tensor that nobody else holds on a timeline.

    ``as_subclass`` would make a view, and an in-place ReLU on a view costs autograd a
    full copy.
    """
    fresh.__class__ = PackedTensor
    packed = cast(PackedTensor, fresh)
    packed.timeline = timeline
    return packed


def unpack(x: Tensor) -> Tensor:
    """A plain view of ``x``, on which no rule acts."""
    with torch._C.DisableTorchFunctionSubclass():
        return x[...]


def pack(x: Tensor, timeline: Timeline) -> PackedTensor:
    """A view of ``x`` on a timeline."""
    return claim(unpack(x), timeline)


def time_axis(x: Tensor) -> int:
    return 2 if x.ndim == 5 else 0


def timeline_of(x: PackedTensor) -> Timeline:
    """The timeline of ``x``, which must still describe its time axis."""
    if x.shape[time_axis(x)] != x.timeline.total or (x.ndim == 5 and len(x) != 1):
        raise FrameMixingError(
            f'A tensor of shape {tuple(x.shape)} no longer holds its '
            f'{x.timeline.total} frames: an operation with no rule reshaped time.'
        )
    return x.timeline


def is_volume(x: PackedTensor) -> bool:
    """Whether time is the third of five axes. Otherwise frames are the batch."""
    if x.ndim != 5 or len(x) == x.timeline.total > 1:
        return False
    timeline_of(x)
    return True


def frames_first(x: Tensor) -> Tensor:
    """``[1, C, frames, H, W]`` as ``[frames, C, H, W]``; any other shape as it is."""
    return x.squeeze(0).transpose(0, 1) if x.ndim == 5 else x


def as_volume(frames: Tensor) -> Tensor:
    """``[frames, C, H, W]`` as ``[1, C, frames, H, W]``, still channels-last."""
    return frames.unsqueeze(0).transpose(1, 2)


def with_usual_strides(clips: Tensor) -> Tensor:
    """``[N, C, T, H, W]``, safe for CUDA's depthwise 3D convolution.

    If ``T`` is 1, torch ignores its stride when it decides whether to copy. That kernel
    does not, and reads the wrong memory.
    """
    return (
        clips.squeeze(2).unsqueeze(2)
        if clips.is_cuda and clips.shape[2] == 1
        else clips
    )


def mean_features(x: PackedTensor) -> Tensor:
    """The mean over each subvideo's frames and positions: ``[subvideos, C]``."""
    frames = frames_first(unpack(x))
    if frames.ndim > 2:
        frames = frames.mean(tuple(range(2, frames.ndim)))
    return timeline_of(x).mean(frames)
