"""What a dataset does about a video that cannot be read."""

import logging
import math
from typing import Any

import torch
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from .decoding import UnreadableVideoError


class SkipsUnreadable(BaseDataset):
    """Training logs an unreadable video once and draws another. A test raises.

    Args:
        max_unreadable: The share of the videos, rounded up, that training may skip.
    """

    def __init__(self, *args: Any, max_unreadable: float = 0.01, **kwargs: Any) -> None:
        if not 0 <= max_unreadable < 1:
            raise ValueError(
                f'max_unreadable is a share from 0 to below 1, not {max_unreadable}.'
            )
        self.max_unreadable = max_unreadable
        super().__init__(*args, **kwargs)

    def full_init(self) -> None:
        if not self._fully_initialized:
            super().full_init()
            # In shared memory: the loader's workers keep one record, over all epochs.
            self._unreadable = torch.zeros(len(self), dtype=torch.bool).share_memory_()

    def load_sample(self, idx: int) -> Any:
        return super().prepare_data(idx)

    def prepare_data(self, idx: int) -> Any:
        """The sample, or ``None``, on which ``__getitem__`` draws another."""
        # A test's config may set `test_mode` on its sampler alone.
        parts = [self, *self.pipeline.transforms]
        if any(getattr(part, 'test_mode', False) for part in parts):
            return self.load_sample(idx)
        if self._unreadable[idx]:
            return None
        try:
            return self.load_sample(idx)
        except UnreadableVideoError as error:
            self._skip(idx, error)
            return None

    def _skip(self, idx: int, error: UnreadableVideoError) -> None:
        if not self._unreadable[idx]:  # Another worker may have met it meanwhile.
            self._unreadable[idx] = True
            # mmengine shows nothing below an error from ranks other than the first.
            print_log(f'{error} Training skips it.', 'current', logging.ERROR)
        count = int(self._unreadable.sum())
        if count > min(math.ceil(self.max_unreadable * len(self)), len(self) - 1):
            raise UnreadableVideoError(
                f'{count} of the {len(self)} videos of {self.ann_file} are unreadable, '
                f'more than max_unreadable={self.max_unreadable} allows. The last: {error}'
            ) from error
