"""Accuracies over frame counts, as text."""

from collections.abc import Mapping
from statistics import fmean


def format_table(rows: Mapping[str, Mapping[str, float]]) -> str:
    """A Markdown table with a column for each frame count, and their mean."""
    counts = list(next(iter(rows.values())))
    lines = [['frames', *counts, 'mean']]
    for name, row in rows.items():
        values = [*(row[count] for count in counts), fmean(row.values())]
        lines.append([name, *(f'{value:.1f}' for value in values)])
    width = max(len(line[0]) for line in lines)
    lines.insert(1, ['-' * width] + ['----:'] * (len(counts) + 1))
    return '\n'.join(
        f'| {name:<{width}} | ' + ' | '.join(f'{cell:>5}' for cell in cells) + ' |'
        for name, *cells in lines
    )
