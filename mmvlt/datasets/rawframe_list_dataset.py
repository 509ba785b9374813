"""A ``RawframeDataset`` for folders numbered from 0 or 1, with a checked list."""

import itertools
import os
from typing import Any

import cv2
from mmaction.datasets import RawframeDataset
from mmaction.registry import DATASETS
from mmengine.fileio import exists

from .batch_length import TakesBatchLength
from .decoding import UnreadableVideoError
from .skipping import SkipsUnreadable
from .video_lists import class_indices, read_frame_list


@DATASETS.register_module()
class RawframeListDataset(TakesBatchLength, SkipsUnreadable, RawframeDataset):
    """A drop-in ``RawframeDataset`` that refuses a bad line and names it.

    Lines are ``FOLDER [OFFSET] FRAMES LABEL``. A folder listed with 0 frames is counted
    when it is read.

    Args:
        start_index: The number of each folder's first frame. By default it is 0 in
            folders that have such a frame, and 1 in the others.
    """

    def __init__(
        self, *args: Any, start_index: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, start_index=start_index, **kwargs)

    def load_data_list(self) -> list[dict]:
        columns = ['offset', 'total_frames'] if self.with_offset else ['total_frames']
        rows = read_frame_list(str(self.ann_file), len(columns), self.multi_class)
        entries = [entry for entry, _ in rows]
        labels = class_indices(entries, None, self.num_classes, self.multi_class)
        return [
            dict(
                zip(columns, numbers, strict=True),
                frame_dir=os.path.join(self.data_prefix.get('img') or '', entry.path),
                label=label if self.multi_class else label[0],
            )
            for (entry, numbers), label in zip(rows, labels, strict=True)
        ]

    def load_sample(self, idx: int) -> Any:
        info = self.get_data_info(idx)
        folder = info['frame_dir']
        if info['start_index'] is None:
            info['start_index'] = 0 if self._has_frame(folder, 0) else 1
        if not info['total_frames']:
            first = info['start_index'] + info.get('offset', 0)
            info['total_frames'] = next(
                n for n in itertools.count() if not self._has_frame(folder, first + n)
            )
        if not info['total_frames']:
            raise UnreadableVideoError(
                f'Cannot read {folder}: it has no frames named {self.filename_tmpl}.'
            )
        try:
            return self.pipeline(info)
        except (OSError, cv2.error) as error:  # A frame is missing, or is no image.
            raise UnreadableVideoError(f'Cannot read {folder}: {error}.') from error

    def _has_frame(self, folder: str, number: int) -> bool:
        fields = ('x', number) if self.modality == 'Flow' else (number,)
        return exists(os.path.join(folder, self.filename_tmpl.format(*fields)))
