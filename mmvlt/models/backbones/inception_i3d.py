"""Inception-v1 I3D (Carreira and Zisserman, CVPR 2017), with TensorFlow's padding.

Layers are named as in the widely used PyTorch port, whose files load as they are.
"""

from collections import OrderedDict
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from ...svind import PackedTensor, by_length, register_rule
from ..weights.inception import load_inception

CHANNELS = 1024
# The widths of b0, b1a, b1b, b2a, b2b and b3b.
_MIXED = {
    '3b': (64, 96, 128, 16, 32, 32),
    '3c': (128, 128, 192, 32, 96, 64),
    '4b': (192, 96, 208, 16, 48, 64),
    '4c': (160, 112, 224, 24, 64, 64),
    '4d': (128, 128, 256, 24, 64, 64),
    '4e': (112, 144, 288, 32, 64, 64),
    '4f': (256, 160, 320, 32, 128, 128),
    '5b': (256, 160, 320, 32, 128, 128),
    '5c': (384, 192, 384, 48, 128, 128),
}
_POOLS_BEFORE = {'3b': ('3a', 1, 3), '4b': ('4a', 3, 3), '5b': ('5a', 2, 2)}


class SamePad(nn.Module):
    """Pad so that a window gives ceil(size / stride) steps; an odd one goes behind."""

    def __init__(self, kernel: Sequence[int], stride: Sequence[int]) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride

    def forward(self, x: Tensor) -> Tensor:
        sides: list[int] = []
        for size, kernel, stride in zip(
            x.shape[2:], self.kernel, self.stride, strict=True
        ):
            total = max(kernel - 1 - (size - 1) % stride, 0)
            sides[:0] = total // 2, total - total // 2
        return F.pad(x, sides)


class LastPool(nn.Module):
    """The 2x7x7 average before the classifier, shrunk to fit a smaller input."""

    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool3d(
            x, tuple(map(min, x.shape[2:], (2, 7, 7), strict=True)), stride=1
        )


@register_rule(SamePad, LastPool)
def by_own_length(module: nn.Module, x: PackedTensor) -> Tensor:
    return by_length(lambda clips: type(module).forward(module, clips), x)


def _unit(
    inputs: int, outputs: int, taps: int, side: int, stride: int = 1
) -> nn.Module:
    kernel, strides = (taps, side, side), (stride if taps > 1 else 1, stride, stride)
    padding = (taps // 2, side // 2, side // 2) if stride == 1 else 0
    return nn.Sequential(
        OrderedDict(
            pad=SamePad(kernel, strides) if stride > 1 else nn.Identity(),
            conv3d=nn.Conv3d(inputs, outputs, kernel, strides, padding, bias=False),
            bn=nn.BatchNorm3d(outputs, eps=1e-3, momentum=0.01),
            relu=nn.ReLU(inplace=True),
        )
    )


def _pool(taps: int, side: int) -> nn.Module:
    # Zeros pad as well as minus infinity would: these follow a ReLU.
    kernel, stride = (taps, side, side), (min(taps, 2), 2, 2)
    return nn.Sequential(SamePad(kernel, stride), nn.MaxPool3d(kernel, stride))


class Mixed(nn.Module):
    def __init__(self, inputs: int, widths: Sequence[int], taps: int) -> None:
        super().__init__()
        self.b0 = _unit(inputs, widths[0], 1, 1)
        self.b1a = _unit(inputs, widths[1], 1, 1)
        self.b1b = _unit(widths[1], widths[2], taps, 3)
        self.b2a = _unit(inputs, widths[3], 1, 1)
        self.b2b = _unit(widths[3], widths[4], taps, 3)
        self.b3a = nn.MaxPool3d((taps, 3, 3), 1, (taps // 2, 1, 1))
        self.b3b = _unit(inputs, widths[5], 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        paths = self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(self.b3a(x))
        return torch.cat([self.b0(x), *paths], dim=1)


@MODELS.register_module()
class InceptionI3D(BaseModule):
    """The I3D trunk, for ``I3DHead`` with 1024 channels. Inputs lie in [-1, 1].

    Args:
        in_channels: 3 for RGB, 2 for optical flow.
        pretrained: torchvision's ``googlenet``, which is inflated, or a file of the port
            such as ``rgb_imagenet.pt``. ``load_from`` takes that file's classifier too.
        inflated: ``False`` gives the 2D Inception-v1 on each frame, with no last pool.
        frozen: Train no weight, and keep batch norm's statistics.
    """

    def __init__(
        self,
        in_channels: int = 3,
        pretrained: str | None = None,
        inflated: bool = True,
        frozen: bool = False,
    ) -> None:
        super().__init__(init_cfg=dict(type='Kaiming', layer='Conv3d'))
        self.pretrained = pretrained

        def taps(count: int) -> int:
            return count if inflated else 1

        self.Conv3d_1a_7x7 = _unit(in_channels, 64, taps(7), 7, stride=2)
        self.MaxPool3d_2a = _pool(1, 3)
        self.Conv3d_2b_1x1 = _unit(64, 64, 1, 1)
        self.Conv3d_2c_3x3 = _unit(64, 192, taps(3), 3)
        channels = 192
        for name, widths in _MIXED.items():
            if name in _POOLS_BEFORE:
                label, frames, side = _POOLS_BEFORE[name]
                self.add_module(f'MaxPool3d_{label}', _pool(taps(frames), side))
            self.add_module(f'Mixed_{name}', Mixed(channels, widths, taps(3)))
            channels = widths[0] + widths[2] + widths[4] + widths[5]
        self.avg_pool = LastPool() if inflated else nn.Identity()
        self.frozen = frozen
        self.requires_grad_(not frozen)

    def train(self, mode: bool = True) -> InceptionI3D:
        return super().train(mode and not self.frozen)

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            load_inception(self, self.pretrained)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.children():
            x = layer(x)
        return x
