"""Small models and runs that several test files need."""

import copy
import subprocess
import sys

import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine import Config

from mmvlt.apis.convert.model import convert_model
from mmvlt.apis.locate import shipped

STOCK_TSM = 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb'
CLASSES = 5


def stock_model_cfg(
    backbone='ResNetTSM', depth=18, length=8, classes=CLASSES, **options
):
    if backbone == 'ResNetTSM':
        options.setdefault('pretrained2d', False)
    return dict(
        type='Recognizer2D',
        backbone=dict(type=backbone, depth=depth, num_segments=length, **options),
        cls_head=dict(
            type='TSMHead',
            num_classes=classes,
            in_channels=512 if depth < 50 else 2048,
            num_segments=length,
            dropout_ratio=0.0,
            average_clips='prob',
        ),
    )


def build_vlt(stock_cfg=None, **options):
    model = copy.deepcopy(stock_cfg or stock_model_cfg())
    convert_model(model, [])
    return MODELS.build(dict(model, **options))


def scramble(model):
    """Move every weight off its initial value: an identity or a zero hides a leak."""
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if name.endswith('running_var'):
                tensor.uniform_(0.5, 1.5)
            elif tensor.is_floating_point():
                fan_in = tensor[0].numel() if tensor.ndim > 1 else 100
                tensor.add_(torch.randn_like(tensor) / (2 * fan_in**0.5))
    return model


def sample(lengths, label=0, side=32, crops=1):
    data_sample = ActionDataSample(subvideo_lengths=list(lengths)).set_gt_label(label)
    shape = (sum(lengths) * crops, 3, side, side)
    return dict(
        inputs=torch.randint(256, shape, dtype=torch.uint8), data_samples=data_sample
    )


def tiny_cfg(videos, work_dir, name='tpconv-vlt_demo', **options):
    cfg = Config.fromfile(shipped('mmvlt', 'configs') / 'demo' / f'{name}.py')
    cfg.work_dir = str(work_dir)
    cfg.train_cfg.max_epochs = 2
    cfg.log_level = 'WARNING'
    for loader in (cfg.train_dataloader, cfg.test_dataloader):
        loader.batch_size = 4
        loader.dataset.data_root = str(videos)
    cfg.merge_from_dict(options)
    return cfg


def python(*arguments, check=True, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        **options,
    )
    assert not check or done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def stock_tool(name, *arguments, **options):
    return python(shipped('mmaction', 'tools') / f'{name}.py', *arguments, **options)
