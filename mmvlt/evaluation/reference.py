"""δ, and the fixed-length accuracies that it is measured against."""

import json
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

# The VLT paper's fixed-length TP-Conv ResNet-18 models: its Tables 2 and 3, and for 4
# frames its Tables 4 and 5.
PAPER_REFERENCES = {
    'diving48': {4: 55.3, 8: 73.9, 10: 77.7, 12: 78.7, 14: 80.9, 16: 81.1},
    'gym99': {4: 82.2, 8: 88.6, 10: 89.9, 12: 90.8, 14: 91.0, 16: 91.5},
}
Reference = Mapping[Any, Any] | str | PathLike | Sequence[str | PathLike]


def delta(accuracy: Mapping[Any, float], reference: Mapping[Any, float]) -> float:
    """The mean lead in top-1 over fixed-length models (equation 8).

    Both map a frame count to top-1 in percent. The mean runs over the counts of
    ``accuracy``.
    """
    tested, fixed = top1_by_count(accuracy), top1_by_count(reference)
    check_reference(fixed, tested)
    return fmean(top1 - fixed[count] for count, top1 in tested.items())


def check_reference(reference: dict[int, float], counts: Iterable[int]) -> None:
    if missing := sorted(set(counts) - reference.keys()):
        raise ValueError(
            f'The reference for δ lacks {missing} frames; it has {sorted(reference)}. '
            'Test those counts only, extend it, or set the reference to None.'
        )
    if 0 < max(reference.values(), default=0) <= 1:
        raise ValueError(
            f'The reference for δ must be in percent, not fractions: {reference}.'
        )


def top1_by_count(top1: Mapping[Any, Any]) -> dict[int, float]:
    try:
        parsed = {int(count): float(value) for count, value in top1.items()}
    except AttributeError, TypeError, ValueError:
        parsed = {}
    if not parsed or not all(0 <= value <= 100 for value in parsed.values()):
        raise ValueError(f'Expected frame counts with top-1 in percent, not {top1!r}.')
    return parsed


def read_report(path: str | PathLike) -> dict[str, Any]:
    """A ``frames.json``, given it or its folder. The keys of ``top1`` become numbers."""
    file = Path(path, 'frames.json') if Path(path).is_dir() else Path(path)
    try:
        report = json.loads(file.read_bytes())
        return {**report, 'top1': top1_by_count(report['top1'])}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f'{str(path)!r} is neither a frames.json with top-1, as a test writes it, nor '
            f'one of the references {list(PAPER_REFERENCES)}: {error!r}'
        ) from error


def load_reference(reference: Reference) -> dict[int, float]:
    """Top-1 by frame count, from any form that ``MultiFrameDeltaMetric`` takes."""
    if isinstance(reference, str) and reference in PAPER_REFERENCES:
        return PAPER_REFERENCES[reference]
    if isinstance(reference, Mapping):
        figures = {
            count: read_report(value)['top1'].get(int(count))
            if isinstance(value, str | PathLike)
            else value
            for count, value in reference.items()
        }
        return top1_by_count(figures)
    merged: dict[int, float] = {}
    for path in [reference] if isinstance(reference, str | PathLike) else reference:
        report = read_report(path)
        top1, trained_at = report['top1'], report.get('trained_at')
        # A fixed-length model is the reference at its own count only.
        own = {n: value for n, value in top1.items() if trained_at in (None, n)}
        if twice := sorted(own.keys() & merged.keys()):
            raise ValueError(
                f'{path} and an earlier reference both give {twice} frames. Name one '
                "file for each count: reference={8: 'a/frames.json', ...}."
            )
        merged |= own
    return merged
