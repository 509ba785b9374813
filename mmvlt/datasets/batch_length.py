"""One length for a whole batch: the paper's VVLT-iter and VVLT-epoch.

The batch sampler draws it in the main process and sends it along with each index, so no
worker needs to know the step.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from mmaction.registry import DATA_SAMPLERS, TRANSFORMS
from mmengine.dataset import BaseDataset
from torch.utils.data import BatchSampler

from .transforms.sampling import SampleSubvideos, frame_counts


class _Index(int):
    frames: int


@DATA_SAMPLERS.register_module()
class OneLengthBatchSampler(BatchSampler):
    """Draw a length from ``frames`` for each ``'iter'`` or each ``'epoch'``.

    It depends on the sampler's seed, the epoch and the step alone. So all ranks agree,
    and a resumed run with the same seed draws as an unbroken one.
    """

    def __init__(
        self,
        sampler: Any,
        batch_size: int,
        frames: Sequence[int],
        per: str = 'iter',
        drop_last: bool = False,
    ) -> None:
        if per not in ('iter', 'epoch') or (
            per == 'epoch' and not hasattr(sampler, 'epoch')
        ):
            raise ValueError(
                f"per is 'iter', or with DefaultSampler 'epoch', not {per!r}."
            )
        super().__init__(sampler, batch_size, drop_last)
        self.frames, self.per = frame_counts(frames), per

    def __iter__(self) -> Iterator[list[int]]:
        sampler: Any = self.sampler
        for step, batch in enumerate(super().__iter__()):
            moment = [getattr(sampler, 'epoch', 0), step if self.per == 'iter' else 0]
            frames = int(
                np.random.default_rng([sampler.seed, *moment]).choice(self.frames)
            )
            indices = [_Index(index) for index in batch]
            for index in indices:
                index.frames = frames
            yield list(indices)


class TakesBatchLength(BaseDataset):
    """Hands the pipeline the length that came with an index."""

    _batch_frames: int | None = None

    def __getitem__(self, idx: int) -> Any:
        # Kept, so that a video drawn in place of an unreadable one gets it too.
        self._batch_frames = getattr(idx, 'frames', None)
        return super().__getitem__(int(idx))

    def get_data_info(self, idx: int) -> dict:
        info = super().get_data_info(idx)
        return (
            {**info, 'batch_frames': self._batch_frames} if self._batch_frames else info
        )


@TRANSFORMS.register_module()
class SampleBatchLength(SampleSubvideos):
    """Sample one subvideo, of the length that ``OneLengthBatchSampler`` drew."""

    def __init__(
        self, window: dict | None = None, segments: dict | None = None
    ) -> None:
        super().__init__(1, window=window, segments=segments)

    def choose_lengths(self, results: dict) -> list[int]:
        if 'batch_frames' not in results:
            raise ValueError(
                'SampleBatchLength needs OneLengthBatchSampler, and a VideoListDataset or '
                'RawframeListDataset that no other dataset wraps.'
            )
        return [results['batch_frames']]
