"""Weights for Inception I3D: torchvision's GoogLeNet, or the files of I3D's port."""

import re

from mmengine.runner import CheckpointLoader
from torch import Tensor, nn

from .matching import misfits, require_fit
from .resnets import inflate

_PORT_CLASSIFIER = 'logits.conv3d.'
_FROM_GOOGLENET = {
    'conv1': 'Conv3d_1a_7x7',
    'conv2': 'Conv3d_2b_1x1',
    'conv3': 'Conv3d_2c_3x3',
    'branch1': 'b0',
    'branch2.0': 'b1a',
    'branch2.1': 'b1b',
    'branch3.0': 'b2a',
    'branch3.1': 'b2b',
    'branch4.1': 'b3b',
    '.conv.': '.conv3d.',
}


def _port_name(key: str) -> str:
    # GoogLeNet letters its blocks from a, and I3D from b.
    key = re.sub(
        r'inception(\d)(\w)', lambda m: f'Mixed_{m[1]}{chr(ord(m[2]) + 1)}', key
    )
    names = '|'.join(rf'\b{re.escape(name)}\b' for name in _FROM_GOOGLENET)
    return re.sub(names, lambda match: _FROM_GOOGLENET[match[0]], key)


def load_inception(trunk: nn.Module, source: str) -> None:
    checkpoint = CheckpointLoader.load_checkpoint(source, map_location='cpu')
    given = {
        _port_name(key): value
        for key, value in checkpoint.get('state_dict', checkpoint).items()
        if not key.startswith(('fc.', 'aux', _PORT_CLASSIFIER))
    }
    wanted = trunk.state_dict()
    for name in wanted.keys() & given.keys():
        given[name] = inflate(
            given[name], wanted[name], name.endswith('7x7.conv3d.weight')
        )
    require_fit(misfits(wanted, given), f'{source} does not fit the backbone')
    trunk.load_state_dict(given, strict=False)


def rename_port_checkpoint(given: dict[str, Tensor], prefix: str) -> None:
    """Give a whole file of the port a recognizer's keys, in place."""
    if f'{prefix}{_PORT_CLASSIFIER}weight' not in given:
        return
    for key in [key for key in given if key.startswith(prefix)]:
        name, value = key.removeprefix(prefix), given.pop(key)
        if name.startswith(_PORT_CLASSIFIER):
            name = name.replace(_PORT_CLASSIFIER, 'cls_head.fc_cls.')
            given[prefix + name] = value.reshape(value.shape[:2])
        else:
            given[f'{prefix}backbone.{name}'] = value
