"""A ``VideoDataset`` for lists as people write them, and for class folders."""

import os
from collections.abc import Callable
from typing import Any

from mmaction.datasets import VideoDataset
from mmaction.registry import DATASETS
from mmengine.dataset import Compose

from .batch_length import TakesBatchLength
from .skipping import SkipsUnreadable
from .transforms.loading import build_pipeline
from .video_lists import class_indices, class_names, read_class_folders, read_list


@DATASETS.register_module()
class VideoListDataset(TakesBatchLength, SkipsUnreadable, VideoDataset):
    """A drop-in ``VideoDataset`` that refuses a bad line and names it.

    ``ann_file`` is a list of ``PATH LABEL`` lines, or a folder with a subfolder for
    each class. Class names take their indices from ``metainfo['classes']``, or else
    from their sorted order.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.pipeline: Compose = self._fuse(self.pipeline.transforms)

    def _fuse(self, steps: list[Callable]) -> Compose:
        return build_pipeline(steps)

    def load_data_list(self) -> list[dict]:
        source = str(self.ann_file)
        if os.path.isdir(source):
            root, entries = source, read_class_folders(source)
        else:
            root, entries = self.data_prefix.get('video') or '', read_list(source)
        classes = self._metainfo.get('classes') or class_names(entries)
        if classes:
            self._metainfo['classes'] = list(classes)
            if self.num_classes not in (None, len(classes)):
                raise ValueError(
                    f'{source} has {len(classes)} class names, but num_classes is '
                    f"{self.num_classes}. List them all in metainfo['classes']."
                )
        count = len(classes) if classes else self.num_classes
        labels = class_indices(entries, classes, count, self.multi_class)
        return [
            dict(
                filename=os.path.join(root, entry.path),
                label=label if self.multi_class else label[0],
            )
            for entry, label in zip(entries, labels, strict=True)
        ]
