"""Repeated augmentation: several samples from one decoding of a video."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from mmaction.datasets.transforms import Resize
from mmaction.registry import DATASETS
from mmengine.dataset import Compose

from .video_list_dataset import VideoListDataset


@DATASETS.register_module()
class RepeatAugListDataset(VideoListDataset):
    """A drop-in ``RepeatAugDataset`` for any decoder. Each repeat has its own split.

    The pipeline starts with a step that opens the video, a sampler and a decoder.

    Args:
        num_repeats: The samples in the list that each item is.
        sample_once: All repeats share their frames, and differ in augmentation only.
    """

    def __init__(
        self, *args: Any, num_repeats: int = 4, sample_once: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        names = [type(step).__name__ for step in self.pipeline.transforms[:3]]
        if len(names) < 3 or 'Decode' not in names[2]:
            raise ValueError(
                'Repeated augmentation needs a pipeline that starts with VideoInit, a '
                f'sampler and VideoDecode, not {names}.'
            )
        if num_repeats < 1:
            raise ValueError(f'num_repeats must be 1 or more, not {num_repeats}.')
        self.num_repeats = num_repeats
        self.sample_once = sample_once

    def _fuse(self, steps: list[Callable]) -> Compose:
        # The repeats share a first `Resize`, but each draws its own crop and flip.
        shared = 4 if len(steps) > 3 and type(steps[3]) is Resize else 3
        return Compose([*super()._fuse(steps[:shared]).transforms, *steps[shared:]])

    def load_sample(self, idx: int) -> list[dict]:
        open_video, sample, decode, *rest = self.pipeline.transforms
        video = open_video(self.get_data_info(idx))
        if self.sample_once:
            draws = [sample(dict(video))] * self.num_repeats
        else:
            draws = [sample(dict(video)) for _ in range(self.num_repeats)]
        indices = [draw['frame_inds'].ravel() for draw in draws]
        decoded = decode({**video, 'frame_inds': np.concatenate(indices)})
        images, repeats, start = decoded.pop('imgs'), [], 0
        for draw, own in zip(draws, indices, strict=True):
            part = slice(start, start := start + len(own))
            results = copy.deepcopy({**draw, **decoded, 'video_reader': None})
            results.update(imgs=images[part], frame_inds=decoded['frame_inds'][part])
            repeats.append(Compose(rest)(results))
        return repeats
