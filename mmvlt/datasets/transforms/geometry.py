"""Apply MMAction2's resizes, crops and flips to one frame at a time.

Given a sample with no ``imgs``, these steps still draw their random numbers and record
what they would do. That record is replayed on each frame as it is decoded.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter

import cv2
import mmcv
import numpy as np
from mmaction.datasets import transforms as stock

Operation = Callable[[np.ndarray], np.ndarray]


def _resize(step: stock.Resize, results: dict) -> Operation:
    height, width = results['img_shape']
    return partial(
        mmcv.imresize, size=(width, height), interpolation=step.interpolation
    )


def _crop(step: stock.RandomCrop, results: dict) -> Operation:
    left, top, right, bottom = results['crop_bbox']
    return itemgetter(np.s_[top:bottom, left:right])


def _flip(step: stock.Flip, results: dict) -> Operation:
    if not results['flip']:
        return np.asarray
    return partial(cv2.flip, flipCode=int(step.direction == 'horizontal'))


# By exact type: a subclass may do anything.
_REPLAYS: dict[type, Callable[..., Operation]] = {
    stock.CenterCrop: _crop,
    stock.Flip: _flip,
    stock.MultiScaleCrop: _crop,
    stock.RandomCrop: _crop,
    stock.RandomRescale: _resize,
    stock.RandomResizedCrop: _crop,
    stock.Resize: _resize,
}


def can_replay(step: Callable) -> bool:
    return type(step) in _REPLAYS and not getattr(step, 'lazy', False)


class Replay:
    """Do ``steps`` to each frame of a sample. The first frame updates ``results``."""

    def __init__(self, steps: Sequence[Callable], results: dict) -> None:
        self._steps, self._results = steps, results
        self._operations: list[Operation] | None = None

    def __call__(self, image: np.ndarray) -> np.ndarray:
        if self._operations is None:
            results, self._operations = self._results, []
            results['original_shape'] = results['img_shape'] = image.shape[:2]
            for step in self._steps:
                results.update(step(results))
                self._operations.append(_REPLAYS[type(step)](step, results))
        for operation in self._operations:
            image = operation(image)
        return image
