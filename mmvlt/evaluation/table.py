"""Accuracies over frame counts, as text."""

from collections.abc import Mapping, Sequence
from statistics import fmean


def markdown(lines: Sequence[Sequence[str]]) -> str:
    """A table from its header and rows. The first column holds names."""
    cells = [
        [' '.join(cell.split()).replace('|', r'\|') for cell in line] for line in lines
    ]
    widths = [max(5, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(
        1, ['-' * widths[0], *('-' * (width - 1) + ':' for width in widths[1:])]
    )
    return '\n'.join(
        '| '
        + ' | '.join(
            [name.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=True)]
        )
        + ' |'
        for name, *rest in cells
    )


def format_table(
    rows: Mapping[str, Mapping[str, float]], deltas: Mapping[str, float] | None = None
) -> str:
    """A Markdown table with a column for each frame count, their mean, and any δ."""
    counts = list(next(iter(rows.values())))
    lines = [['frames', *counts, 'mean', *(['δ'] if deltas else [])]]
    for name, row in rows.items():
        values = [*(row[count] for count in counts), fmean(row.values())]
        lead = [f'{deltas[name]:+.2f}'] if deltas else []
        lines.append([name, *(f'{value:.1f}' for value in values), *lead])
    return markdown(lines)
