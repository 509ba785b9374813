"""Do once the work that depends only on the weights."""

from typing import Any

from mmaction.models.backbones.resnet_tsm import TemporalShift
from mmcv import cnn
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ...models.backbones.temporal_resnet import TemporalLayer
from ...svind.winograd import keep_kernels

# By exact type: a subclass may do more with its weights, such as standardise them.
_CONVOLUTIONS = (nn.Conv2d, nn.Conv3d, cnn.Conv2d, cnn.Conv3d)
_NORMS = (nn.BatchNorm2d, nn.BatchNorm3d)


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
    if adjacent and _is_plain(conv, _CONVOLUTIONS) and _is_plain(norm, _NORMS):
        # A new layer, since FFN's branches share the old one.
        setattr(parent, name, fuse_conv_bn_eval(conv, norm))
        setattr(block, block.norm_name, nn.Identity())
        block.with_norm = False


def _is_plain(layer: Any, kinds: tuple[type, ...]) -> bool:
    """Whether nothing, such as `length_knots` or spectral norm, adds to its work."""
    return (
        type(layer) in kinds
        and 'forward' not in vars(layer)
        and not layer._forward_pre_hooks
        and getattr(layer, 'track_running_stats', True)
    )
