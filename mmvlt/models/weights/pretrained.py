"""Start a backbone from the weights that it names, or from scratch."""

from collections.abc import Iterator
from typing import Any

from mmaction.models import ResNet, ResNet3d
from mmengine.model import BaseModule
from torch import nn

from ...config_tree import find_typed
from ..backbones.inception_i3d import InceptionI3D
from . import sources  # noqa: F401
from .audit import audited
from .resnets import load_resnet

# With these on, a stock backbone reads `pretrained` even if it is None.
_LOADING_SWITCHES = ('pretrained2d', 'clip_pretrained', 'pretrained_type')


def _sources(module: nn.Module) -> Iterator[Any]:
    for part in module.modules():
        yield getattr(part, 'pretrained', None)
        yield find_typed(getattr(part, 'init_cfg', None), 'Pretrained')


def names_weights(backbone: nn.Module) -> bool:
    return any(_sources(backbone))


def forget_weights(module: nn.Module) -> None:
    """Have ``init_weights`` read no file."""
    for part in module.modules():
        own = vars(part)
        own.update(
            {key: None for key in ('pretrained', *_LOADING_SWITCHES) if key in own}
        )
        if find_typed(own.get('init_cfg'), 'Pretrained'):
            own['init_cfg'] = dict(type='TruncNormal', layer='Linear', std=0.02)


def init_backbone(backbone: Any) -> None:
    """Initialise a backbone, and load all of the weights that it names."""
    if not names_weights(backbone):
        forget_weights(backbone)
    if isinstance(backbone, InceptionI3D):  # It checks the fit by name.
        backbone.init_weights()
        return
    source = getattr(backbone, 'pretrained', None)
    inflates = isinstance(backbone, ResNet3d) and backbone.pretrained2d
    with audited(backbone):
        if isinstance(backbone, ResNet):
            BaseModule.init_weights(backbone)
        elif hasattr(backbone, 'init_weights') and not inflates:
            backbone.init_weights()
    if source and (inflates or isinstance(backbone, ResNet)):
        load_resnet(backbone, source)
