"""From file to label with a loaded model, against stock `inference_recognizer`.

python benchmarks/predict.py FOLDER [--out FILE]
"""

import argparse
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from sides import interleave, save
from stock_tsm import stock_tsm

from mmvlt import Predictor  # isort: skip  (it makes the next imports work)
import torch
from mmaction.apis import inference_recognizer, init_recognizer
from mmengine.device import get_device
from mmengine.logging import MMLogger

from mmvlt.apis.predict.reader import list_videos

MODELS = {'r18 8': (18, 8), 'r50 8': (50, 8), 'r50 16': (50, 16)}


def stock(depth: int, frames: int, videos: list[str]) -> Callable:
    model = init_recognizer(stock_tsm(depth, frames), device=get_device())
    return lambda: [inference_recognizer(model, video) for video in videos]


def ours(depth: int, frames: int, videos: list[str]) -> Callable:
    cfg = stock_tsm(depth, frames)
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder, 'stock.pth')
        torch.save(init_recognizer(cfg, device='cpu').state_dict(), checkpoint)
        predictor = Predictor(cfg, checkpoint)
    return lambda: predictor(videos, frames)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder')
    parser.add_argument('models', nargs='*', default=list(MODELS))
    parser.add_argument('--rounds', type=int, default=3)
    parser.add_argument('--out', type=Path)
    args = parser.parse_args()
    MMLogger.get_current_instance().setLevel(logging.ERROR)
    videos = list_videos(args.folder)
    jobs = {Path(video).name: [video] for video in videos} | {'folder': videos}
    results = {}
    for model in args.models:
        results[model] = rows = {}
        for job, files in jobs.items():
            sides = {s.__name__: (s, (*MODELS[model], files)) for s in (ours, stock)}
            rows[job] = {
                k: v['median'] for k, v in interleave(sides, args.rounds).items()
            }
        *alone, folder = (row['stock'] / row['ours'] for row in rows.values())
        print(
            f'{model}: one video {geometric_mean(alone):.2f}x (lowest {min(alone):.2f}x), '
            f'folder {folder:.2f}x',
            flush=True,
        )
    if args.out:
        save(results, args.out)


if __name__ == '__main__':
    main()
