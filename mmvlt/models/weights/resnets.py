"""Load an ImageNet ResNet into a 2D or a 3D one, whole."""

import re
from typing import Any

from mmengine.runner import CheckpointLoader
from torch import Tensor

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


def inflate(weight: Tensor, like: Tensor, is_stem: bool = False) -> Tensor:
    """An image kernel, spread over the time taps and input channels of ``like``."""
    if is_stem and weight.shape[1] == 3 != like.shape[1]:  # For optical flow.
        weight = weight.mean(1, keepdim=True).repeat_interleave(like.shape[1], 1)
    if (weight.ndim, like.ndim) == (4, 5):
        taps = like.shape[2]
        weight = weight.unsqueeze(2).repeat_interleave(taps, 2) / taps
    return weight


def load_resnet(backbone: Any, source: str) -> None:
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
    for name in wanted.keys() & given.keys():
        given[name] = inflate(given[name], wanted[name], name == 'conv1.weight')
    require_fit(misfits(wanted, given), f'{source} does not fit the backbone')
    for name in wanted.keys() & given.keys():
        wanted[name].copy_(given[name])
