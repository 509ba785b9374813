"""Turn videos into samples, as the config's test does."""

import copy
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from mmengine.dataset import Compose

from ...datasets import UnreadableVideoError, build_pipeline
from ...datasets.video_lists import videos_under
from ..convert.decoding import read_video_files, use_own_decoder
from ..convert.samplers import sampler_index
from .counts import Chooser

Source = str | np.ndarray
Videos = str | os.PathLike | np.ndarray | Iterable[str | os.PathLike | np.ndarray]


def list_videos(videos: Videos) -> list[Source]:
    """One video or several, with each folder replaced by the videos below it."""
    if isinstance(videos, str | os.PathLike):
        if not os.path.isdir(videos):
            return [os.fspath(videos)]
        if files := list(videos_under(Path(videos))):
            return [str(file) for file in files]
        raise FileNotFoundError(f'{videos} holds no video files.')
    if isinstance(videos, np.ndarray | torch.Tensor):
        return list(np.asarray(videos)) if videos.ndim == 5 else [np.asarray(videos)]
    return [video for each in videos for video in list_videos(each)]


class Reader:
    def __init__(self, test_set: dict) -> None:
        if (modality := test_set.get('modality', 'RGB')) != 'RGB':
            raise ValueError(
                f'Videos hold RGB frames, but this model reads {modality}.'
            )
        dataset = dict(
            pipeline=read_video_files(copy.deepcopy(test_set['pipeline']), [])
        )
        use_own_decoder(dataset, [])
        place = sampler_index(dataset['pipeline'])
        steps = build_pipeline(dataset['pipeline']).transforms
        self._open, self._finish = Compose(steps[:place]), Compose(steps[place + 1 :])
        self.sampler = steps[place]

    def _read(
        self, video: Source, choose: Chooser, fps: float | None
    ) -> dict | UnreadableVideoError:
        given = (
            dict(filename=video)
            if isinstance(video, str)
            else dict(array=video, avg_fps=fps)
        )
        try:
            results = self._open(dict(given, label=-1, start_index=0, modality='RGB'))
            sampler = copy.copy(self.sampler)
            sampler.frames = [choose(results['total_frames'], results['avg_fps'])]
            return self._finish(sampler(results))
        except UnreadableVideoError as error:
            return error

    def __call__(
        self, videos: Iterable[Source], choose: Chooser, fps: float | None
    ) -> Iterator[dict | UnreadableVideoError]:
        """Samples in order. Threads read a few ahead: decoding releases the GIL."""
        threads = min(torch.get_num_threads(), 8)
        ahead: deque[Future] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for video in videos:
                ahead.append(pool.submit(self._read, video, choose, fps))
                if len(ahead) > 2 * threads:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
