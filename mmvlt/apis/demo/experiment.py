"""Train a fixed-length model and a VLT model, and test both over frame counts."""

import json
import time
from pathlib import Path

from mmengine import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ...config_tree import find_typed
from ...evaluation.table import format_table
from ..locate import shipped
from ..report.plots import Curve, plot_curves
from .videos import MOTIONS, write_videos

_MODELS = {'fixed at 16': 'tpconv_demo', 'VLT 4-16': 'tpconv-vlt_demo'}


class _Progress(Hook):
    def after_train_epoch(self, runner: Runner) -> None:
        loss = runner.message_hub.get_scalar('train/loss_cls')
        recent = loss.mean(len(runner.train_dataloader))
        print(
            f'  epoch {runner.epoch + 1}/{runner.max_epochs}: loss {recent:.3f}',
            flush=True,
        )


def run_demo(out: Path) -> dict[str, dict[str, float]]:
    """Run it all in ``out``, and return each model's top-1 by frame count."""
    started = time.monotonic()
    videos = out / 'demo_videos'
    print(f'Writing videos to {videos}', flush=True)
    write_videos(videos, dict(train=120, val=50))
    top1 = {}
    for label, name in _MODELS.items():
        cfg = Config.fromfile(shipped('mmvlt', 'configs') / 'demo' / f'{name}.py')
        for dataset in find_typed(cfg._cfg_dict, 'VideoListDataset'):
            dataset['data_root'] = str(videos.resolve())
        cfg.merge_from_dict(dict(work_dir=str(out / name), log_level='WARNING'))
        runner = Runner.from_cfg(cfg)
        runner.register_hook(_Progress())
        print(f'Training the model: {label}', flush=True)
        runner.train()
        print(f'Testing it at {cfg.test_cfg.frames} frames', flush=True)
        runner.test()
        top1[label] = json.loads((out / name / 'frames.json').read_text())['top1']
    plot = out / 'demo.png'
    curves = {k: Curve([*map(int, row)], [*row.values()]) for k, row in top1.items()}
    curves['chance'] = Curve([4, 16], [100 / len(MOTIONS)] * 2, style=':')
    title = 'Along which axis, and how far? (synthetic videos)'
    plot_curves(curves, 'frames at test time', plot, title)
    print(f'\nTop-1 (%) on held-out videos:\n{format_table(top1)}\n')
    print(f'The plot is {plot}. That took {time.monotonic() - started:.0f} s.')
    return top1
