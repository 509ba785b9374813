"""Run stock code on whole subvideos, and put the results back on a timeline."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from .errors import FrameMixingError
from .packed import (
    PackedTensor,
    is_volume,
    pack,
    time_axis,
    timeline_of,
    unpack,
    with_usual_strides,
)
from .retime import built_for
from .timeline import Timeline


def by_length(function: Callable[..., Any], *volumes: PackedTensor) -> Any:
    """Apply ``function`` to batches ``[N, C, T, H, W]`` of equally long subvideos.

    The batches are channels-last views, one for each run of equal neighbours. It may
    return such batches, rows ``[N, C]``, or lists and tuples of them.
    """
    timeline = timeline_of(volumes[0])
    batches = zip(*(_split(x) for x in volumes), strict=True)
    return _join([function(*batch) for batch in batches], timeline)


def per_subvideo(function: Callable[[Tensor], Any], x: PackedTensor) -> Any:
    """Apply ``function`` to each subvideo alone, in the layout of ``x``."""
    timeline = timeline_of(x)
    clips = unpack(x).split(timeline.lengths, time_axis(x))
    copies = (clip.clone(memory_format=torch.contiguous_format) for clip in clips)
    return _join([function(clip) for clip in copies], timeline, alone=True)


def each_clip(module: nn.Module, x: PackedTensor, *args: Any, **kwargs: Any) -> Any:
    """The rule for any module without batch statistics: run it on each subvideo."""
    require_no_batch_statistics(module)

    def run(clip: Tensor) -> Any:
        twin = built_for(module, clip.shape[2 if is_volume(x) else 0])
        return type(twin).forward(twin, clip, *args, **kwargs)

    return per_subvideo(run, x)


def on_whole_clips(function: Callable[..., Any]) -> Callable[..., Any]:
    """The rule for a torch function that takes ``[N, C, T, H, W]``."""

    def equal_lengths(x: PackedTensor, *args: Any, **kwargs: Any) -> Any:
        if not is_volume(x):
            return NotImplemented
        return by_length(lambda clips: function(clips, *args, **kwargs), x)

    return equal_lengths


def require_no_batch_statistics(module: nn.Module) -> None:
    for name, norm in module.named_modules():
        if isinstance(norm, _BatchNorm) and (
            norm.training or norm.running_mean is None
        ):
            raise FrameMixingError(
                f'{type(module).__name__} cannot run on subvideos apart: its batch norm '
                f'{name!r} must see them all. Give a rule to only the part that mixes '
                'frames, or freeze that batch norm.'
            )


def _split(volume: PackedTensor) -> list[Tensor]:
    runs = timeline_of(volume).runs
    # Cut as [frames, H, W, C], so that the gradients are joined frame by frame too.
    frames = unpack(volume).movedim(1, -1).squeeze(0)
    parts = frames.split([n * t for n, t in runs]) if len(runs) > 1 else [frames]
    return [
        with_usual_strides(part.unflatten(0, run).movedim(-1, 1))
        for part, run in zip(parts, runs, strict=True)
    ]


def _join(results: Sequence[Any], timeline: Timeline, alone: bool = False) -> Any:
    first = results[0]
    if isinstance(first, list | tuple):
        columns = zip(*results, strict=True)
        return type(first)(_join(column, timeline, alone) for column in columns)
    if first is None:
        return None
    if first.ndim != 5:
        lengths = [len(each) for each in results] if alone else [1] * len(timeline)
        return pack(torch.cat(list(results)), timeline.with_lengths(lengths))
    lengths = [batch.shape[2] for batch in results for _ in range(len(batch))]
    parts = [batch.movedim(1, -1).flatten(0, 1) for batch in results]
    frames = torch.cat(parts) if len(parts) > 1 else parts[0]
    return pack(frames[None].movedim(-1, 1), timeline.with_lengths(lengths))
