"""Every video's class scores at every tested count."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax


def probabilities(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    return expit(logits) if multi_label else softmax(logits, axis=-1)


class Scores(NamedTuple):
    counts: np.ndarray  # [counts]
    labels: np.ndarray  # [videos], or [videos, classes] for multi-label data
    scores: np.ndarray  # [counts, videos, classes]

    @staticmethod
    def file_of(run: str | PathLike) -> Path:
        return Path(run if Path(run).is_dir() else Path(run).parent, 'scores.npz')

    @classmethod
    def load(cls, run: str | PathLike) -> Scores:
        """Read a test's ``scores.npz``, given it, its folder or its ``frames.json``."""
        Path(run).stat()  # A mistyped folder must not fall back on its parent's file.
        with np.load(run if Path(run).suffix == '.npz' else cls.file_of(run)) as file:
            return cls(*(file[name] for name in cls._fields))

    def save(self, path: Path) -> None:
        with path.open('wb') as file:
            np.savez(file, **self._asdict())

    def as_probabilities(self) -> Scores:
        return self._replace(scores=probabilities(self.scores, self.labels.ndim > 1))

    def hits(self) -> np.ndarray:
        """``[counts, videos]``: whether the best class is the label."""
        if self.labels.ndim > 1:
            raise ValueError('Multi-label data has no top-1.')
        return self.scores.argmax(-1) == self.labels

    def top1(self) -> dict[str, float]:
        shares = 100 * self.hits().mean(1)
        return dict(zip(map(str, self.counts), shares.tolist(), strict=True))


def fuse(streams: Sequence[Scores]) -> Scores:
    """Two-stream fusion: add the logits, which multiplies the probabilities."""
    first = streams[0]
    for other in streams[1:]:
        if not (
            np.array_equal(other.counts, first.counts)
            and np.array_equal(other.labels, first.labels)
        ):
            raise ValueError('Only tests of one list at the same counts can be fused.')
    logs = sum(np.log(each.scores.clip(min=1e-38)) for each in streams)
    return first._replace(scores=np.asarray(logs)).as_probabilities()
