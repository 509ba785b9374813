"""Adaptive inference: few frames first, and more only for uncertain videos."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from .scores import Scores

_MOST_PASSES = 3
_THRESHOLDS = 100


def margin(scores: np.ndarray) -> np.ndarray:
    """The lead of the best class over the next, along the last axis."""
    best = np.partition(scores, -2, axis=-1)
    return best[..., -1] - best[..., -2]


class Outcome(NamedTuple):
    frames: float  # The mean over videos of the frames of all passes made.
    top1: float
    reach: tuple[float, ...]  # The share of the videos that each pass sees.


class Cascade(NamedTuple):
    """Pass at each of ``counts`` in turn, until the margin reaches ``threshold``."""

    counts: tuple[int, ...]
    threshold: float

    def outcome(self, test: Scores) -> Outcome:
        """What this cascade would have done on the videos of a test."""
        tested = test.counts.tolist()
        if missing := sorted(set(self.counts) - set(tested)):
            raise ValueError(f'The test has no scores at {missing} frames.')
        rows = [tested.index(count) for count in self.counts]
        return self._outcome(margin(test.scores[rows]), test.hits()[rows])

    def _outcome(self, margins: np.ndarray, hits: np.ndarray) -> Outcome:
        waiting, right, reach = np.ones(hits.shape[1], bool), hits[0], []
        for lead, hit in zip(margins, hits, strict=True):
            reach.append(float(waiting.mean()))
            right = np.where(waiting, hit, right)
            waiting = waiting & (lead < self.threshold)
        frames = float(np.dot(reach, self.counts))
        return Outcome(frames, 100 * float(right.mean()), tuple(reach))


def _candidates(validation: Scores) -> Iterator[tuple[Cascade, Outcome]]:
    # One threshold for all passes: more would fit the noise of a small validation set.
    margins, hits = margin(validation.scores), validation.hits()
    counts = validation.counts.tolist()
    for passes in range(1, _MOST_PASSES + 1):
        for rows in map(list, combinations(range(len(counts)), passes)):
            chosen = tuple(counts[row] for row in rows)
            # A pass hardly longer than the one before would pay again for the same view.
            if any(later < 1.5 * earlier for earlier, later in pairwise(chosen)):
                continue
            shares = np.linspace(0, 1, _THRESHOLDS if passes > 1 else 1)
            own = margins[rows], hits[rows]
            for threshold in np.quantile(own[0][0], shares).tolist():
                cascade = Cascade(chosen, threshold)
                yield cascade, cascade._outcome(*own)


def frontier(validation: Scores) -> list[tuple[Cascade, Outcome]]:
    """From cheap to costly, each cascade that is more accurate than all cheaper ones."""
    kept: list[tuple[Cascade, Outcome]] = []
    for each in sorted(
        _candidates(validation), key=lambda e: (e[1].frames, -e[1].top1)
    ):
        if not kept or each[1].top1 > kept[-1][1].top1:
            kept.append(each)
    return kept


def fit_cascade(
    validation: Scores, *, budget: float | None = None, accuracy: float | None = None
) -> Cascade:
    """The most accurate cascade within a budget, or the cheapest with an accuracy.

    Args:
        validation: The scores of a test on validation videos.
        budget: Mean frames per video, counting every pass.
        accuracy: Top-1 in percent.
    """
    if (budget is None) == (accuracy is None):
        raise ValueError('Adaptive inference needs either a budget or an accuracy.')
    if accuracy is not None and not 1 < accuracy <= 100:
        raise ValueError(f'The accuracy is in percent, such as 80, not {accuracy}.')
    options = frontier(validation)
    if budget is not None:
        within = [cascade for cascade, got in options if got.frames <= budget][::-1]
    else:
        within = [cascade for cascade, got in options if got.top1 >= (accuracy or 0)]
    if not within:
        raise ValueError(
            f'That is out of reach: the validation scores allow from '
            f'{options[0][1].frames:.0f} frames, and up to {options[-1][1].top1:.1f}%.'
        )
    return within[0]
