"""Do once the work that depends only on the weights."""

from typing import Any

from mmaction.models.backbones.resnet_tsm import TemporalShift
from mmcv import cnn
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ...models.backbones.temporal_resnet import TemporalLayer
from ...svind.layers import NORMS, is_plain
from ...svind.winograd import keep_kernels

_CONVOLUTIONS = (nn.Conv2d, nn.Conv3d, cnn.Conv2d, cnn.Conv3d)


def freeze(model: nn.Module) -> None:
    """Speed up a model in evaluation mode, whose weights must never change again."""
    for block in list(model.modules()):
        if type(block) is cnn.ConvModule:
            _fold_norm(block)
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            keep_kernels(layer.weight)


def _fold_norm(block: Any) -> None:
    parent, name = block, 'conv'
    if isinstance(block.conv, TemporalShift | TemporalLayer):
        parent, name = block.conv, 'net'
    conv, norm = getattr(parent, name), block.norm
    adjacent = block.order[:2] == ('conv', 'norm')
    if adjacent and is_plain(conv, *_CONVOLUTIONS) and is_plain(norm, *NORMS):
        # A new layer, since FFN's branches share the old one.
        setattr(parent, name, fuse_conv_bn_eval(conv, norm))
        setattr(block, block.norm_name, nn.Identity())
        block.with_norm = False
