"""A training step against stock MMAction2's, on the same number of frames and clips.

python benchmarks/steps.py [CASE ...] [--amp] [--tcmalloc LIBRARY] [--lean] [--out FILE]
"""

import argparse
import copy
import logging
import multiprocessing
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from sides import interleave, save
from stock_tsm import TSM
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

import mmvlt  # isort: skip  (it makes the next imports work)
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine import Config
from mmengine.device import get_device
from mmengine.logging import MMLogger
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope

from mmvlt.apis.convert.model import convert_model
from mmvlt.apis.locate import find_config
from mmvlt.compat.cpu_amp import has_bfloat16
from mmvlt.models.backbones.resnet_tpconv import TemporalPartialConv
from mmvlt.models.recognizers.allocator import keep_freed_memory
from mmvlt.models.weights.pretrained import forget_weights, init_backbone
from mmvlt.svind.counts import require_counts

init_default_scope('mmaction')
MMLogger.get_current_instance().setLevel(logging.ERROR)

ON_GPU = get_device() == 'cuda'
R18 = {'backbone.depth': 18, 'cls_head.in_channels': 512}
TPCONV = {**R18, 'backbone': dict(_delete_=True, type='ResNetTPConv')}


class Case(NamedTuple):
    config: str
    options: dict
    batch: int = 16 if ON_GPU else 4
    counts: range = range(4, 17)
    side: int = 224
    amp: bool = False


def _volume(config: str, counts: range = range(8, 17), **options: int) -> Case:
    changes = {f'backbone.{key}': value for key, value in options.items()}
    return Case(config, changes, counts=counts, side=224 if ON_GPU else 112)


CASES = {
    'tsm-r18': Case(TSM, R18),
    'tsm-r50': Case(TSM, {}, batch=16 if ON_GPU else 2),
    'tpconv-r18': Case(TSM, TPCONV),
    'i3d': _volume(
        'i3d_imagenet-pretrained-r50_8xb8-32x2x1-100e_kinetics400-rgb', range(16, 33)
    ),
    'slowonly': _volume('slowonly_r50_8xb16-8x8x1-256e_kinetics400-rgb', range(4, 17)),
    'r2plus1d': _volume('r2plus1d_r34_8xb8-8x8x1-180e_kinetics400-rgb'),
    'csn': _volume(
        'ircsn_ig65m-pretrained-r50-bnfrozen_8xb12-32x2x1-58e_kinetics400-rgb'
    ),
    'x3d': _volume('x3d_s_13x6x1_facebook-kinetics400-rgb'),
    'slowfast': _volume(
        'slowfast_r50_8xb8-8x8x1-256e_kinetics400-rgb', range(16, 33, 4)
    ),
    # Not tuned on.
    'tsm-r18-small': Case(TSM, R18, batch=2, side=160),
    'tsm-r18-large': Case(TSM, R18, 32, range(8, 65), side=112 if ON_GPU else 56),
}


def _model_cfg(case: Case) -> dict:
    cfg = Config(Config.fromfile(find_config(case.config)).to_dict()['model'])
    cfg.merge_from_dict(copy.deepcopy(case.options))
    return cfg.to_dict()


def build(cfg: dict) -> nn.Module:
    model = revert_sync_batchnorm(MODELS.build(cfg)).to(get_device())
    forget_weights(model)
    init_backbone(model.backbone)
    model.train()
    return model


def stepper(model: nn.Module, amp: bool, batch: Callable[[], dict]) -> Callable:
    optimizer = dict(type='SGD', lr=1e-5, momentum=0.9, weight_decay=1e-4)
    kind = 'AmpOptimWrapper' if amp else 'OptimWrapper'
    wrapper = build_optim_wrapper(model, dict(type=kind, optimizer=optimizer))
    return lambda: model.train_step(batch(), wrapper)


def _frames(case: Case) -> Tensor:
    """uint8 ``[batch, frames, 3, H, W]``, laid out as the pipelines leave it."""
    shape = (case.batch, case.counts[0] + case.counts[-1], case.side, case.side, 3)
    return torch.randint(256, shape, dtype=torch.uint8).movedim(-1, 2)


def labelled(label: int, **fields: object) -> ActionDataSample:
    return ActionDataSample(**fields).set_gt_label(label)


def ours(case: Case) -> Callable:
    cfg, frames, rng = _model_cfg(case), _frames(case), random.Random(0)
    convert_model(cfg, [])

    # A loader's workers do this, ahead of the step.
    packed = mmvlt.temporal_pack_collate(
        [
            dict(inputs=x, data_samples=labelled(i, subvideo_lengths=[len(x)]))
            for i, x in enumerate(frames)
        ]
    )

    if ON_GPU:  # As `VLTSetupHook` has the loader do.
        packed['inputs'] = packed['inputs'].pin_memory()

    def batch() -> dict:
        firsts = [rng.choice(case.counts) for _ in frames]  # A new split at each step.
        lengths = [part for n in firsts for part in (n, frames.shape[1] - n)]
        return {**packed, 'lengths': lengths}

    model = build(cfg)
    # As `VLTSetupHook` does, once for a whole run.
    require_counts(model.svind, case.counts, frames.shape[2:])
    step = stepper(model, case.amp, batch)
    # Under a temporal stride, splits give a dozen shapes, and cuDNN plans for each once.
    for _ in range(30 * ON_GPU):
        step()
    return step


def stock(case: Case, our_memory: bool = False) -> Callable:
    """Twice the clips at the mean length, or for TP-Conv the paper's packed pairs."""
    cfg, frames = _model_cfg(case), _frames(case)
    paired = cfg['backbone']['type'] == 'ResNetTPConv'
    clips = frames if paired else frames.unflatten(1, (2, -1)).flatten(0, 1)
    if cfg['type'] == 'Recognizer3D':
        clips = clips.transpose(1, 2)[:, None]
    else:
        cfg['backbone']['num_segments'] = cfg['cls_head']['num_segments'] = clips.shape[
            1
        ]
    if our_memory and ON_GPU:
        clips = clips.pin_memory()
    elif our_memory:
        keep_freed_memory()
    model, firsts, rng = build(cfg), [], random.Random(0)
    data = dict(inputs=list(clips), data_samples=[*map(labelled, range(len(clips)))])
    if paired:
        _insert_and_remove(model, firsts)

    def batch() -> dict:
        firsts[:] = [rng.choice(case.counts) for _ in clips]
        return dict(data)

    return stepper(model, case.amp, batch)


def _insert_and_remove(model: nn.Module, firsts: list[int]) -> None:
    """The paper's way: a zero frame at each junction, convolve, and drop it."""

    def forward(layer: TemporalPartialConv, x: Tensor) -> Tensor:
        channels = layer.temporal.in_channels
        part, rest = x.split([channels, x.shape[1] - channels], 1)
        pairs = zip(part.unflatten(0, (len(firsts), -1)), firsts, strict=True)
        spaced = [torch.cat([v[:n], torch.zeros_like(v[:1]), v[n:]]) for v, n in pairs]
        mixed = layer.temporal(torch.stack(spaced).transpose(1, 2)).transpose(1, 2)
        real = [
            side
            for v, n in zip(mixed, firsts, strict=True)
            for side in (v[:n], v[n + 1 :])
        ]
        return layer.net(torch.cat([torch.cat(real), rest], 1))

    for layer in model.modules():
        if isinstance(layer, TemporalPartialConv):
            layer.forward = forward.__get__(layer)


def arithmetic(case: Case) -> float:
    """Floating-point operations of the stock step's convolutions and products."""
    cfg, frames = _model_cfg(case), _frames(case)
    clips = frames.unflatten(1, (2, -1)).flatten(0, 1).to('meta', torch.float32)
    if cfg['type'] == 'Recognizer3D':
        clips = clips.transpose(1, 2).contiguous()
    else:
        cfg['backbone']['num_segments'], clips = (
            clips.shape[1],
            clips.flatten(0, 1).contiguous(),
        )
    backbone = revert_sync_batchnorm(MODELS.build(cfg['backbone'])).to('meta')
    with FlopCounterMode(display=False) as counter:
        backbone(clips)
    return 3.0 * counter.get_total_flops()  # The backward pass costs twice the forward.


def peak(amp: bool) -> Callable:
    """A large convolution, which is as close as torch gets to the machine's peak."""
    dtype, device = torch.bfloat16 if amp else torch.float32, get_device()
    x = torch.randn(_PEAK_BATCH, 56, 56, 256, device=device, dtype=dtype).movedim(-1, 1)
    weight = torch.randn(256, 256, 3, 3).to(device, dtype)
    keep_freed_memory()
    return lambda: torch.conv2d(x, weight)


_PEAK_BATCH = 512 if ON_GPU else 16
_PEAK_OPERATIONS = 2 * _PEAK_BATCH * 54 * 54 * 256 * 256 * 9
_LOAD = 'import ctypes, sys; ctypes.CDLL(sys.argv[1]).tc_malloc'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('cases', nargs='*', default=list(CASES), help=', '.join(CASES))
    parser.add_argument('--rounds', type=int, default=3)
    parser.add_argument(
        '--amp', action='store_true', help='float16, or bfloat16 on a CPU'
    )
    parser.add_argument('--tcmalloc', help='the library, which only our side preloads')
    parser.add_argument(
        '--lean', action='store_true', help='leave out stock with our memory setting'
    )
    parser.add_argument('--out', type=Path)
    args = parser.parse_args()
    if args.amp and not (ON_GPU or has_bfloat16()):
        parser.error('This CPU has no bfloat16.')
    if args.tcmalloc:  # The loader would only warn about a library that it cannot find.
        subprocess.run([sys.executable, '-c', _LOAD, args.tcmalloc], check=True)
    multiprocessing.set_forkserver_preload(['mmvlt'])
    preload = {'mmvlt': {'LD_PRELOAD': args.tcmalloc}} if args.tcmalloc else {}
    for name in args.cases:
        case = CASES[name]._replace(amp=args.amp)
        sides = {'mmvlt': (ours, (case,)), 'stock': (stock, (case,))}
        if case.amp and not ON_GPU:  # Stock refuses --amp, so its best is float32.
            sides['stock'] = (stock, (case._replace(amp=False),))
            sides['stock, amp mended'] = (stock, (case,))
        if not (args.tcmalloc or args.lean):
            setting = 'pinned batches' if ON_GPU else 'our allocator'
            sides[f'stock, {setting}'] = (stock, (case, True))
        sides['peak'] = (peak, (case.amp,))
        # A GPU's peak memory counts no libraries, so its sides can share their imports.
        start = 'forkserver' if ON_GPU else 'spawn'
        row = interleave(sides, args.rounds, 1 + 2 * ON_GPU, start, preload)
        row['peak_gflops'] = round(
            _PEAK_OPERATIONS / min(row.pop('peak')['seconds']) / 1e9
        )
        row['gflops'] = round(arithmetic(case) / row['mmvlt']['median'] / 1e9)
        print(f'{name}: {row["gflops"]} of {row["peak_gflops"]} GFLOP/s')
        for side in [side for side in sides if side != 'peak']:
            own, base = row[side], row['stock']
            print(
                f'  {side}: {own["median"]:.3g} s, {base["median"] / own["median"]:.2f}x, '
                f'memory {own["peak_mb"] / base["peak_mb"]:.2f}x',
                flush=True,
            )
        if args.out:
            save({name: row}, args.out)


if __name__ == '__main__':
    main()
