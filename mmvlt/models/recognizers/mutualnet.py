"""MutualNet (Yang et al., TPAMI 2021), as the VLT paper compares with it."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from torch import Tensor

from ...datasets.transforms.sampling import frame_counts
from ...svind import Timeline
from .vlt_recognizer import VLTRecognizer


@MODELS.register_module()
class MutualNetRecognizer(VLTRecognizer):
    """MutualNet over length only: a full pass learns the labels and teaches sub-passes.

    The pipeline samples the full length. Each sub-pass takes evenly spaced frames of it.

    Args:
        sub_frames: The lengths from which each sub-pass draws one for the batch.
        sub_passes: How many there are in a step.
    """

    def __init__(
        self,
        *args: Any,
        sub_frames: Sequence[int] = range(6, 17),
        sub_passes: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.sub_frames = frame_counts(sub_frames, 'sub_frames')
        (self.sub_passes,) = frame_counts(sub_passes, 'sub_passes')

    def loss(  # type: ignore[override]
        self, inputs: Tensor, data_samples: list[ActionDataSample], lengths: list[int]
    ) -> dict[str, Tensor]:
        if lengths != [lengths[0]] * len(data_samples):
            raise ValueError(
                'MutualNet trains on one clip a video: SampleSubvideos(frames=N).'
            )
        losses, teacher = self.supervised(inputs, data_samples, lengths)
        timeline, full, students = Timeline(lengths, inputs.device), lengths[0], []
        for draw in torch.randint(len(self.sub_frames), (self.sub_passes,)).tolist():
            count = self.sub_frames[draw]
            middles = [(2 * i + 1) * full // (2 * count) for i in range(count)]
            index = timeline.index(
                start + i for start in timeline.starts for i in middles
            )
            students.append(self.logits(inputs[index], [count] * len(lengths)))
        return losses | self.distilled(students, teacher)
