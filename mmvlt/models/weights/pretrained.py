"""Start a backbone from ImageNet weights, or from scratch."""

import re
from typing import Any

from mmaction.models import ResNet
from mmengine.model import BaseModule
from mmengine.runner import CheckpointLoader

from . import sources  # noqa: F401
from .matching import misfits, require_fit

# Layers that no image network has.
_TEMPORAL = re.compile(r'\.(temporal|non_local_block)\.')
_TO_TORCHVISION = (
    (r'^(module\.)?(backbone\.)?', ''),
    (r'\.(net|block)(?=\.)', ''),
    (r'downsample\.conv', 'downsample.0'),
    (r'downsample\.bn', 'downsample.1'),
    (r'conv(\d)\.conv', r'conv\1'),
    (r'conv(\d)\.bn', r'bn\1'),
)


def _torchvision_name(key: str) -> str:
    """One name for a ResNet tensor, whichever layout and wrappers it comes in."""
    for pattern, replacement in _TO_TORCHVISION:
        key = re.sub(pattern, replacement, key)
    return key


def _load_resnet(backbone: ResNet, source: str) -> None:
    checkpoint = CheckpointLoader.load_checkpoint(source, map_location='cpu')
    given = {
        _torchvision_name(key): value
        for key, value in checkpoint.get('state_dict', checkpoint).items()
    }
    # Classifiers, and stages that `num_stages` leaves out, have nowhere to go.
    unused_stages = [f'layer{i}.' for i in range(backbone.num_stages + 1, 5)]
    unused = ('fc.', 'head.', 'cls_head.', *unused_stages)
    given = {key: value for key, value in given.items() if not key.startswith(unused)}
    wanted = {
        name: tensor
        for key, tensor in backbone.state_dict().items()
        if (name := _torchvision_name(key)) in given or not _TEMPORAL.search(key)
    }
    require_fit(misfits(wanted, given), f'{source} does not fit the backbone')
    for name in wanted.keys() & given.keys():
        wanted[name].copy_(given[name])


def init_backbone(backbone: Any) -> None:
    """Initialise a backbone, and load all of its ``pretrained`` weights.

    The stock TSM needs weights to initialise at all, and only logs those that misfit.
    """
    if isinstance(backbone, ResNet):
        BaseModule.init_weights(backbone)
        if backbone.pretrained:
            _load_resnet(backbone, backbone.pretrained)
    elif hasattr(backbone, 'init_weights'):
        backbone.init_weights()
