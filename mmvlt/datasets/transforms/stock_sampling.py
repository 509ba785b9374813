"""A stock sampler's recipe at other frame counts. At its own it takes the same frames."""

from typing import Any

import numpy as np
from mmaction.datasets import DenseSampleFrames, UniformSample
from mmaction.registry import TRANSFORMS


def _run(sampler: Any, results: dict) -> np.ndarray:
    video = dict(
        total_frames=results['total_frames'],
        avg_fps=results.get('avg_fps'),
        start_index=0,
    )
    return sampler(video)['frame_inds']


class Windows:
    """A dense-clip sampler places the windows, and every length fills the same ones."""

    stack = 1

    def __init__(self, cfg: dict) -> None:
        self.jitter = cfg.get('temporal_jitter', False)
        self.stock = stock = TRANSFORMS.build({**cfg, 'temporal_jitter': False})
        self.count, interval = stock.clip_len, stock.frame_interval
        if isinstance(stock, DenseSampleFrames) and stock.clip_len == 1:
            self.count, interval = (
                stock.num_clips,
                stock.sample_range // stock.num_clips,
            )
        self.span = self.count * interval

    def sample(self, results: dict, lengths: list[int]) -> list[np.ndarray]:
        starts = _run(self.stock, results).reshape(-1, self.count)[:, 0]
        return [
            self._keep_inside(
                start + self._offsets(results, n), results['total_frames']
            )
            for n in lengths
            for start in starts
        ]

    def _offsets(self, results: dict, length: int) -> np.ndarray:
        if self.stock.target_fps:
            speed = (
                results.get('avg_fps') or self.stock.target_fps
            ) / self.stock.target_fps
            return np.linspace(0, max(1, self.span * speed) - 1, length).astype(int)
        steps = np.arange(length) + (np.random.rand(length) if self.jitter else 0)
        return (steps * self.span // length).astype(int)

    def _keep_inside(self, indices: np.ndarray, total: int) -> np.ndarray:
        if self.stock.out_of_bound_opt == 'loop':
            return indices % total
        return indices.clip(max=indices[indices < total].max(initial=0))


class Segments:
    """A whole-video sampler, rebuilt for each length."""

    def __init__(self, cfg: dict) -> None:
        self.cfg = cfg
        uniform = isinstance(TRANSFORMS.build(cfg), UniformSample)
        self.count_argument = 'clip_len' if uniform else 'num_clips'
        # Optical flow: this many neighbouring fields are the channels of one frame.
        self.stack = 1 if uniform else cfg['clip_len']

    def sample(self, results: dict, lengths: list[int]) -> list[np.ndarray]:
        subvideos = []
        for length in lengths:
            stock = TRANSFORMS.build({**self.cfg, self.count_argument: length})
            subvideos += list(_run(stock, results).reshape(-1, length * self.stack))
        return subvideos
