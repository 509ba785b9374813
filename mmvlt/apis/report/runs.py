"""Finished tests, and how sure their figures are."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np

from ...evaluation.reference import read_report, top1_by_count
from ...evaluation.scores import Scores, fuse

_Z = 1.96  # 95% intervals.


@dataclass
class Run:
    top1: dict[int, float]
    videos: int | None = None
    trained_at: int | None = None
    delta: float | None = None
    gmacs: dict[int, float] = field(default_factory=dict)
    scores: Scores | None = None

    @classmethod
    def load(cls, path: Path) -> Run:
        report = read_report(path)
        run = cls(
            report['top1'],
            *map(report.get, ('videos', 'trained_at', 'delta')),  # type: ignore[arg-type]
        )
        run.gmacs = {int(n): cost for n, cost in report.get('gmacs', {}).items()}
        if Scores.file_of(path).exists():
            scores = Scores.load(path)
            # A renamed or edited frames.json may lie beside another test's scores.
            own = top1_by_count(scores.top1())
            if all(abs(own.get(n, -1) - top1) < 1e-6 for n, top1 in run.top1.items()):
                run.scores = scores
        return run

    def error(self, count: int) -> float | None:
        """Half of the Wilson interval of the top-1 at ``count``."""
        if not self.videos:
            return None
        share, n = self.top1[count] / 100, self.videos
        return 100 * _Z * (n * share * (1 - share) + _Z**2 / 4) ** 0.5 / (n + _Z**2)

    def hits(self, count: int) -> np.ndarray:
        assert self.scores is not None
        return self.scores.hits()[self.scores.counts.tolist().index(count)]


def load_runs(paths: Sequence[Path]) -> dict[str, Run]:
    """Each run under the part of its path that tells it from the others."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    whole = [path.parent if path.name == 'frames.json' else path for path in whole]
    root = os.path.commonpath([path.parent for path in whole])
    names = [path.relative_to(root).as_posix().removesuffix('.json') for path in whole]
    return dict(zip(names, map(Run.load, paths), strict=True))


def fused(streams: Sequence[Run]) -> Run:
    scores = [run.scores for run in streams if run.scores is not None]
    if len(scores) < max(len(streams), 2):
        raise ValueError('Fusion needs two or more tests, each with its scores.npz.')
    joint = fuse(scores)
    run = Run(top1_by_count(joint.top1()), len(joint.labels), scores=joint)
    if all(stream.gmacs for stream in streams):
        run.gmacs = {n: sum(stream.gmacs[n] for stream in streams) for n in run.top1}
    return run


def delta_error(run: Run, fixed: Mapping[int, Run]) -> float | None:
    """Half of δ's interval, against the fixed-length run for each count."""
    others = [fixed[count] for count in run.top1]
    if run.scores is not None and all(
        other.scores is not None
        and np.array_equal(other.scores.labels, run.scores.labels)
        for other in others
    ):
        # Video by video, so that what is hard for both sides cancels.
        leads = np.mean(
            [1.0 * run.hits(n) - fixed[n].hits(n) for n in run.top1], axis=0
        )
        return 100 * _Z * float(leads.std(ddof=len(leads) > 1)) / len(leads) ** 0.5
    if not run.videos:
        return None
    # The widest case: errors go together over the counts, and the sides are unrelated.
    own = fmean(run.error(n) or 0 for n in run.top1)
    return float(np.hypot(own, fmean(fixed[n].error(n) or 0 for n in run.top1)))
