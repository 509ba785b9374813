"""An epoch and a test through MMAction2's own scripts, start-up included.

python benchmarks/tools.py DATA [--size PX] [--batch N] [--workers N] [--copies N]
    [--out FILE]

DATA holds train/ and val/, each with a folder for each class.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from sides import interleave, save
from stock_tsm import stock_tsm

from mmvlt import convert_config
from mmvlt.apis.convert.pipelines import resize
from mmvlt.apis.locate import shipped
from mmvlt.datasets.video_lists import videos_under

COUNTS = range(4, 17, 2)


def write_configs(
    data: Path, size: int, work: Path, copies: int, **loading: int
) -> None:
    """``stock4.py`` to ``stock16.py``, and the last converted as ``vlt.py``."""
    classes = sorted(folder.name for folder in (data / 'train').iterdir())
    for split in ('train', 'val'):
        lines = [
            f'{file} {classes.index(file.parent.name)}\n'
            for file in videos_under(data / split)
        ]
        (work / f'{split}.txt').write_text(
            ''.join(lines) * (copies if split == 'train' else 1)
        )
    for count in COUNTS:
        cfg = stock_tsm(18, count)
        cfg.model.cls_head.num_classes = len(classes)
        cfg.train_cfg.max_epochs = 1
        cfg.update(val_cfg=None, val_dataloader=None, val_evaluator=None)
        cfg.default_hooks.checkpoint.save_best = None
        for loader, split in (
            (cfg.train_dataloader, 'train'),
            (cfg.test_dataloader, 'val'),
        ):
            loader.update(loading)
            loader.dataset.update(ann_file=f'{split}.txt', data_prefix=dict(video=''))
        resize(cfg._cfg_dict, size, [])
        cfg.dump(work / f'stock{count}.py')
    converted = convert_config(cfg, (COUNTS[0], COUNTS[-1]))
    converted.test_cfg.frames = list(COUNTS)
    converted.dump(work / 'vlt.py')


def commands(work: Path, tool: str, configs: list[str], *arguments: str) -> Callable:
    def run() -> None:
        for config in configs:
            script = shipped('mmaction', 'tools') / f'{tool}.py'
            subprocess.run(
                [sys.executable, script, f'{config}.py', *arguments],
                cwd=work,
                check=True,
                stdout=subprocess.DEVNULL,
            )

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path)
    parser.add_argument('--size', type=int, default=224)
    parser.add_argument('--batch', type=int, default=4)
    parser.add_argument('--workers', type=int, default=2)
    parser.add_argument('--copies', type=int, default=1, help='of the training list')
    parser.add_argument('--rounds', type=int, default=1)
    parser.add_argument('--out', type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        loading = dict(batch_size=args.batch, num_workers=args.workers)
        write_configs(args.data.resolve(), args.size, work, args.copies, **loading)
        for tool, stock, arguments in (
            ('train', ['stock16'], ()),
            ('test', [f'stock{n}' for n in COUNTS], ('work_dirs/stock16/epoch_1.pth',)),
        ):
            sides = {
                name: (commands, (work, tool, configs, *arguments))
                for name, configs in dict(mmvlt=['vlt'], stock=stock).items()
            }
            timed = interleave(sides, args.rounds, warm_up=0)
            row = {name: each['median'] for name, each in timed.items()}
            row['ratio'] = round(row['stock'] / row['mmvlt'], 2)
            print(tool, json.dumps(row), flush=True)
            if args.out:
                save({f'{tool} {args.size}': row}, args.out)


if __name__ == '__main__':
    main()
