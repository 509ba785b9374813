"""Move a timeline to the device, then normalise and blend it."""

from typing import Any

import torch
from mmaction.models import ActionDataPreprocessor
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from torch import Tensor

from ...datasets import temporal_pack_collate
from ...svind import Timeline


@MODELS.register_module()
class TimelinePreprocessor(ActionDataPreprocessor):
    """``ActionDataPreprocessor`` for a timeline. It never pads.

    Its output is always ``[frames, C, H, W]``. ``format_shape`` says whether the
    backbone takes those as frames or as clips.
    """

    def __init__(self, format_shape: str = 'NCHW', **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.format_shape = format_shape

    @classmethod
    def from_stock(cls, cfg: dict | None) -> TimelinePreprocessor:
        """Build from a config, which may name the stock class."""
        arguments = dict(cfg or {})
        if arguments.get('type') in (None, 'ActionDataPreprocessor'):
            arguments['type'] = cls.__name__
        return MODELS.build(arguments)

    @torch.compiler.disable  # As the recognizer's.
    def forward(self, data: dict, training: bool = False) -> dict:
        if 'lengths' not in data:  # `inference_recognizer` bypasses our collate.
            samples = zip(data['inputs'], data['data_samples'], strict=True)
            data = temporal_pack_collate(
                [dict(inputs=inputs, data_samples=sample) for inputs, sample in samples]
            )
        # Otherwise the host waits for the GPU at each label. A copy to the host must wait.
        self._non_blocking = self.device.type == 'cuda'
        data = self.cast_data(data)  # The frames cross to the device as uint8.
        frames = data['inputs'].flip(1) if self.to_rgb else data['inputs']
        if self._enable_normalize:
            frames = self._normalise(frames)
        elif self.to_float32:
            frames = frames.float()
        if training and self.blending is not None:
            timeline = Timeline(data['lengths'], frames.device)
            frames = self._blend(frames, timeline, data['data_samples'])
        return {**data, 'inputs': frames}

    def _normalise(self, frames: Tensor) -> Tensor:
        """Row by row: over the three channels of a pixel, torch does not vectorise."""
        pixels = frames.movedim(1, -1)  # [frames, H, W, C]
        mean, std = (
            each.flatten().expand(pixels.shape[2], -1).contiguous()
            for each in (self.mean, self.std)
        )
        return (pixels - mean).div_(std).movedim(-1, 1)

    def _blend(
        self, frames: Tensor, timeline: Timeline, samples: list[ActionDataSample]
    ) -> Tensor:
        """Blend subvideo with subvideo, at the same share of their durations.

        Stock blending pairs frame i with frame i, so every subvideo is stretched to the
        longest, blended, and cut back to its own frames.
        """
        longest = max(timeline.lengths)

        def middles(count: int, total: int) -> list[int]:
            return [(2 * i + 1) * total // (2 * count) for i in range(count)]

        stretch = timeline.index(
            span[at] for span in timeline.spans for at in middles(longest, len(span))
        )
        restore = timeline.index(
            i * longest + at
            for i, length in enumerate(timeline.lengths)
            for at in middles(length, longest)
        )
        blended, _ = self.blending(
            frames[stretch].unflatten(0, (len(samples), -1)), samples
        )
        return blended.flatten(0, 1)[restore]
