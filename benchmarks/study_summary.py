"""Join the seeds of `study.py`: tables of means and ranges, and a plot for each range.

python benchmarks/study_summary.py DIR... [--plots DIR] [--out FILE]
"""

import argparse
import json
from pathlib import Path

import numpy as np

from mmvlt.apis.report.plots import Curve, plot_curves
from mmvlt.evaluation.table import markdown

PLOTTED = ('fixed', 'fixed 16', 'vlt', 'ffn', 'best', 'vlt, no SV-Ind')


def summarise(seeds: list[dict], plot: Path) -> str:
    """Each of ``seeds`` maps a method to its ``top1`` and ``delta``."""
    counts = list(seeds[0]['fixed']['top1'])
    lines, curves = [['Method', *counts, 'δ', 'lowest and highest δ']], {}
    for method in seeds[0]:
        top1 = np.array([list(seed[method]['top1'].values()) for seed in seeds])
        deltas = np.array([seed[method]['delta'] for seed in seeds])
        means = [f'{mean:.1f}' for mean in top1.mean(0)]
        spread = f'{deltas.min():+.1f}, {deltas.max():+.1f}'
        lines.append([method, *means, f'{deltas.mean():+.1f}', spread])
        if method in PLOTTED:
            style = 'o:' if method.startswith('fixed') else 'o-'
            x = list(map(int, counts))
            curves[method] = Curve(
                x, top1.mean(0).tolist(), top1.std(0).tolist(), style
            )
    title = f'Synthetic videos: mean and standard deviation of {len(seeds)} seeds'
    plot_curves(curves, 'frames at test time', plot, title)
    return markdown(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folders', nargs='+', type=Path)
    parser.add_argument('--plots', type=Path, default=Path())
    parser.add_argument('--out', type=Path)
    args = parser.parse_args()
    results = {
        name: [
            json.loads((folder / f'{name}.json').read_text()) for folder in args.folders
        ]
        for name in ('study', 'adaptive')
    }
    for span in results['study'][0]:
        seeds = [study[span] for study in results['study']]
        print(span, summarise(seeds, args.plots / f'study_{span}.png'), sep='\n')
    print(*results['adaptive'], sep='\n')
    if args.out:
        args.out.write_text(json.dumps(results, indent=1) + '\n')


if __name__ == '__main__':
    main()
