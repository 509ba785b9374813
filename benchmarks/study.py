"""The VLT paper's Tables 2, 4 and 8 and Figure 11 in miniature, on synthetic videos.

python benchmarks/study.py --seed S --out DIR [--epochs N] [--jobs N]

Run it again to resume. `study_summary.py` joins several seeds.
"""

import argparse
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import mmvlt  # isort: skip  (it makes the next imports work)
import study_optimizer  # noqa: F401  (it registers itself)
import torch
from mmengine import Config
from mmengine.runner import Runner, find_latest_checkpoint
from study_videos import write_videos

from mmvlt.apis.compare import compare, run_folder
from mmvlt.evaluation.table import format_table

# For each range, the tested counts, and each row's method as `mmvlt compare` takes it.
RANGES = {
    '2-32': ([2, 4, 8, 16, 32], {'vlt': 'vlt', 'ffn': 'ffn', 'best': 'wide'}),
    '4-16': (
        [4, 8, 12, 16],
        {
            'vlt': 'vlt',
            'ffn': 'ffn',
            'vvlt-iter': 'vvlt-iter',
            'vvlt-epoch': 'vvlt-epoch',
            'mutualnet': 'mutualnet',
            'vlt, no SV-Ind': 'vlt:isolate=False',
            'vlt, alpha 0': 'vlt:alpha=0',
        },
    ),
}
ALL_COUNTS = [2, 4, 6, 8, 12, 16, 32]


def study_config(videos: Path, seed: int, epochs: int | None) -> Config:
    cfg = Config.fromfile(Path(__file__).with_name('study_config.py'))
    for loader in (cfg.train_dataloader, cfg.test_dataloader):
        loader.dataset.data_root = str(videos)
    cfg.randomness.seed = seed
    cfg.train_cfg.max_epochs = epochs or cfg.train_cfg.max_epochs
    return cfg


def top1(cfg: Config, out: Path, method: str) -> dict[str, float]:
    """At all counts, so that both ranges share the fixed-length runs."""
    print(f'{method} ...', flush=True)
    torch.set_num_threads(1)  # So small a network uses processes better than threads.
    return compare(cfg, [method], out, ALL_COUNTS)[method]['top1']


def all_runs(cfg: Config, out: Path, jobs: int) -> dict[str, dict[str, float]]:
    """Each run's top-1. The short ones come last, so that the jobs end together."""
    runs = [
        f'{method}:range={span}'
        for span, (_, methods) in RANGES.items()
        for method in methods.values()
    ]
    lengths = {n for counts, _ in RANGES.values() for n in counts}
    runs += [f'fixed:frames={n}' for n in sorted(lengths, reverse=True)]
    with ProcessPoolExecutor(jobs, multiprocessing.get_context('spawn')) as pool:
        return dict(zip(runs, pool.map(partial(top1, cfg, out), runs), strict=True))


def adaptive(run: Path) -> dict[str, float]:
    """Fit a cascade on the validation videos, for half of 16 frames, and test it."""
    (config,) = sorted(run.glob('*.py'))[-1:]
    cfg = Config.fromfile(config)
    cfg.test_dataloader.dataset.ann_file = 'val'
    cfg.test_cfg.frames = [n for n in ALL_COUNTS if 4 <= n <= 16]
    folder = run.parent.parent / 'validation'
    if not (folder / 'frames.json').exists():
        cfg.update(work_dir=str(folder), resume=False)
        cfg.load_from = find_latest_checkpoint(str(run))
        Runner.from_cfg(cfg).test()
    cascade = mmvlt.fit_cascade(mmvlt.Scores.load(folder), budget=8)
    outcome = cascade.outcome(mmvlt.Scores.load(run))
    return dict(passes=cascade.counts, frames=outcome.frames, top1=outcome.top1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seed', type=int, required=True)
    parser.add_argument('--out', type=Path, required=True)
    parser.add_argument('--epochs', type=int, help='train longer, to check convergence')
    parser.add_argument('--jobs', type=int, default=2, help='runs at a time')
    args = parser.parse_args()
    out = args.out.resolve()
    videos, runs = out / f'videos-{args.seed}', out / 'runs'
    write_videos(videos, args.seed)
    cfg, study = study_config(videos, args.seed, args.epochs), {}
    scores = all_runs(cfg, runs, args.jobs)
    for span, (counts, methods) in RANGES.items():
        rows = {f'fixed {n}': scores[f'fixed:frames={n}'] for n in counts}
        rows['fixed'] = {str(n): rows[f'fixed {n}'][str(n)] for n in counts}
        for name, method in methods.items():
            rows[name] = scores[f'{method}:range={span}']
        rows = {k: {str(n): row[str(n)] for n in counts} for k, row in rows.items()}
        deltas = {name: mmvlt.delta(row, rows['fixed']) for name, row in rows.items()}
        study[span] = {name: dict(top1=rows[name], delta=deltas[name]) for name in rows}
        print(format_table(rows, deltas), flush=True)
    cascade = adaptive(run_folder(runs, 'vlt:range=4-16'))
    for name, content in dict(study=study, adaptive=cascade).items():
        (out / f'{name}.json').write_text(json.dumps(content, indent=1) + '\n')


if __name__ == '__main__':
    main()
