"""The report as a whole."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from ...evaluation.cascade import Outcome, frontier
from ...evaluation.reference import PAPER_REFERENCES, check_reference, delta
from ...evaluation.scores import Scores
from ...evaluation.table import markdown
from .plots import Curve, plot_curves
from .runs import Run, delta_error, fused, load_runs


def _figure(value: float | None, error: float | None, form: str = '.1f') -> str:
    if value is None:
        return '-'
    return f'{value:{form}}' + ('' if error is None else f' ± {error:.1f}')


def _fixed_length(runs: Sequence[Run], stated: bool) -> dict[int, Run]:
    """The reference run for each count."""
    pairs = [
        (count, run)
        for run in runs
        for count in run.top1
        if run.trained_at == count or (stated and run.trained_at is None)
    ]
    if len(dict(pairs)) == len(pairs):
        return dict(pairs)
    if stated:
        raise ValueError('Two of the references give the same frame count.')
    return {}


def _table(runs: dict[str, Run], fixed: dict[int, Run]) -> str:
    counts = sorted({count for run in runs.values() for count in run.top1})
    reference = {count: run.top1[count] for count, run in fixed.items()}
    lines = [['run', *map(str, counts), 'mean', 'δ']]
    for name, run in runs.items():
        lead = _figure(
            run.delta,
            run.delta and delta_error(run, dict.fromkeys(run.top1, Run({}))),
            '+.2f',
        )
        if run.top1.keys() <= fixed.keys():
            lead = _figure(delta(run.top1, reference), delta_error(run, fixed), '+.2f')
        cells = [
            _figure(run.top1[n], run.error(n)) if n in run.top1 else '-' for n in counts
        ]
        text = re.sub(r'[\\`*<\[]|(?<![^\W_])_|_(?![^\W_])', r'\\\g<0>', name)
        lines.append([text, *cells, f'{fmean(run.top1.values()):.1f}', lead])
    if all(line[-1] == '-' for line in lines[1:]):
        lines = [line[:-1] for line in lines]
    return markdown(lines)


def _adaptive(
    run: Run, validation: Path
) -> list[tuple[tuple[int, ...], Outcome, Outcome]]:
    """Each cascade's counts, its outcome where it was fitted, and on ``run``."""
    if run.scores is None:
        raise ValueError('The adaptive curve needs the scores.npz of the first run.')
    fitted = Scores.load(validation)
    if (
        fitted.scores.shape == run.scores.scores.shape
        and (fitted.scores == run.scores.scores).all()
    ):
        raise ValueError(
            'Fit the thresholds on other videos than those that are scored.'
        )
    return [
        (cascade.counts, outcome, cascade.outcome(run.scores))
        for cascade, outcome in frontier(fitted)
    ]


def write_report(
    paths: Sequence[Path],
    out: Path,
    *,
    reference: Sequence[str] = (),
    fuse: bool = False,
    adaptive: Path | None = None,
) -> str:
    """Write ``report.md`` and its plots in ``out``, and return its tables.

    Args:
        paths: Each test's ``frames.json``, or its folder.
        reference: Tests of fixed-length models, or the name of one of the paper's. By
            default δ is against the fixed-length runs among ``paths``, or as stored.
        fuse: Add a row that fuses all the runs' scores.
        adaptive: A test of the first run's model on validation videos. Cascades are
            fitted there and scored on the first run.
    """
    runs = load_runs(paths)
    stated = [
        Run(PAPER_REFERENCES[each])
        if each in PAPER_REFERENCES
        else Run.load(Path(each))
        for each in reference
    ]
    fixed = _fixed_length(stated or list(runs.values()), bool(stated))
    if stated:
        figures = {count: run.top1[count] for count, run in fixed.items()}
        check_reference(figures, [n for run in runs.values() for n in run.top1])
    if fuse:
        runs['(fused)'] = fused(list(runs.values()))
    text = f'Top-1 (%) by frame count, with 95% intervals:\n\n{_table(runs, fixed)}\n'

    by_frames, by_cost = {}, {}
    for name, run in runs.items():
        counts = sorted(run.top1)
        errors = [error for n in counts if (error := run.error(n)) is not None]
        style = 'o:' if run.trained_at else 'o-'
        by_frames[name] = Curve(counts, [run.top1[n] for n in counts], errors, style)
        if run.gmacs.keys() >= run.top1.keys():
            by_cost[name] = by_frames[name]._replace(x=[run.gmacs[n] for n in counts])
    if adaptive is not None:
        first = next(iter(runs.values()))
        points = _adaptive(first, adaptive)
        curve = Curve(
            [p[2].frames for p in points], [p[2].top1 for p in points], (), 'x'
        )
        by_frames['(adaptive)'] = curve
        if first.gmacs:
            costs = [
                sum(
                    first.gmacs[n] * share
                    for n, share in zip(counts, got.reach, strict=True)
                )
                for counts, _, got in points
            ]
            by_cost['(adaptive)'] = curve._replace(x=costs)
        lines = [['budget', 'passes', 'frames', 'top-1']]
        for budget in sorted(first.top1):
            for passes, _, got in [p for p in points if p[1].frames <= budget][-1:]:
                row = (
                    ', '.join(map(str, passes)),
                    f'{got.frames:.1f}',
                    f'{got.top1:.1f}',
                )
                lines.append([str(budget), *row])
        text += f'\nAdaptive inference, fitted on other videos:\n\n{markdown(lines)}\n'

    plot_curves(by_frames, 'frames per video', out / 'frames.png')
    images = '\n![Top-1 against frames](frames.png)\n'
    if by_cost:
        plot_curves(by_cost, 'billion multiply-adds per video', out / 'cost.png')
        images += '\n![Top-1 against cost](cost.png)\n'
    (out / 'report.md').write_text(text + images, encoding='utf-8')
    return text
