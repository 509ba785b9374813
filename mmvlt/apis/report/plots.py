"""Accuracy against frames or cost."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Curve(NamedTuple):
    x: Sequence[float]
    top1: Sequence[float]
    errors: Sequence[float] = ()
    style: str = 'o-'


def plot_curves(
    curves: Mapping[str, Curve], x_label: str, file: Path, title: str = ''
) -> None:
    # Slow to import. Unlike pyplot, it needs no display.
    from matplotlib import colormaps, ticker
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4), layout='constrained')
    axes = figure.subplots()
    palette = colormaps['tab10' if len(curves) <= 10 else 'tab20']
    lines = []
    for i, curve in enumerate(curves.values()):
        colour = palette(i % palette.N)
        lines += axes.plot(curve.x, curve.top1, curve.style, color=colour, markersize=4)
        if curve.errors:
            pairs = list(zip(curve.top1, curve.errors, strict=True))
            band = (
                [max(y - e, 0) for y, e in pairs],
                [min(y + e, 100) for y, e in pairs],
            )
            axes.fill_between(curve.x, *band, color=colour, alpha=0.12, linewidth=0)
    every_x = [x for curve in curves.values() for x in curve.x]
    if max(every_x) > 8 * min(every_x) > 0:
        axes.set_xscale('log', base=2)
        axes.xaxis.set_major_formatter('{x:.3g}')
    elif min(every_x) >= 1:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    axes.set(xlabel=x_label, ylabel='top-1 (%)', title=title)
    axes.grid(alpha=0.3)
    legend = figure.legend(lines, ['-'] * len(lines), loc='outside right upper')
    # A run's name stays text: matplotlib hides `_name` and typesets `$name$`.
    for text, name in zip(legend.get_texts(), curves, strict=True):
        text.set(
            text=name if len(name) < 32 else f'{name[:14]}…{name[-16:]}',
            parse_math=False,
        )
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=130)
