"""The VLT paper's Table 6 (a step of each method) and Table 1 (latency of each backbone).

python benchmarks/methods.py [--out FILE]
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sides import interleave, save
from steps import build, labelled, stepper

import mmvlt  # isort: skip  (it makes the next imports work)
from mmaction.registry import TRANSFORMS
from mmengine import Config
from mmengine.device import get_device

from mmvlt.apis.locate import find_config
from mmvlt.apis.methods import with_method

RECIPE = '{}-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb'
BATCH = 4
# Each row's method and shortest subvideo.
METHODS = {
    'fixed 16': ('fixed', 8),
    'mutualnet': ('mutualnet', 8),
    'ffn': ('ffn', 4),
    'vlt 8-16': ('vlt', 8),
    'vlt 4-16': ('vlt', 4),
}


def _config(backbone: str) -> Config:
    return Config.fromfile(find_config(RECIPE.format(backbone)))


def step(method: str, shortest: int) -> Callable:
    cfg = _config('tpconv')
    cfg.train_dataloader.dataset.pipeline[1].min_frames = shortest
    cfg = with_method(cfg, method)
    sampler = TRANSFORMS.build(cfg.train_dataloader.dataset.pipeline[1])
    frames = torch.randint(256, (32, 224, 224, 3), dtype=torch.uint8).movedim(-1, 1)
    np.random.seed(0)
    torch.manual_seed(0)

    def sample(label: int) -> dict:
        lengths = sampler.choose_lengths({})
        return dict(
            inputs=frames[: sum(lengths)],
            data_samples=labelled(label, subvideo_lengths=lengths),
        )

    return stepper(
        build(cfg.model),
        False,
        lambda: mmvlt.temporal_pack_collate([sample(i) for i in range(BATCH)]),
    )


def latency(backbone: str, frames: int) -> Callable:
    model = build(_config(backbone).model).eval()
    clip = torch.randn(frames, 3, 224, 224, device=get_device())
    return torch.no_grad()(lambda: model.forward_clips([clip]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--rounds', type=int, default=7)
    parser.add_argument('--out', type=Path)
    args = parser.parse_args()
    steps = {name: (step, arguments) for name, arguments in METHODS.items()}
    passes = {
        f'{backbone} {frames}': (latency, (backbone, frames))
        for backbone in ('tpconv', 'mvf', 'action')
        for frames in (8, 16)
    }
    results = dict(
        steps=interleave(steps, args.rounds), latency=interleave(passes, args.rounds)
    )
    for name, row in (results['steps'] | results['latency']).items():
        print(f'{name}: {row["median"] * 1000:.0f} ms, {row["peak_mb"]} MB')
    if args.out:
        save(results, args.out)


if __name__ == '__main__':
    main()
