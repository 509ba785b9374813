"""A 2D ResNet with a temporal layer ahead of each residual branch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from mmaction.models import ResNet
from torch import Tensor, nn

from ...svind import PackedTensor, register_rule
from ...svind.packed import with_usual_strides
from ..weights.pretrained import init_backbone


class TemporalLayer(nn.Module, ABC):
    """Mix frames with the weights in ``temporal``, then run ``net``."""

    def __init__(self, temporal: nn.Module, net: nn.Module, num_segments: int) -> None:
        super().__init__()
        self.temporal: Any = temporal
        self.net = net
        self.num_segments = num_segments

    def forward(self, x: Tensor) -> Tensor:
        return self.net(self.mix(x, self.num_segments))

    @abstractmethod
    def mix(self, x: Tensor, length: int) -> Tensor:
        """Work on frames ``[N * length, C, H, W]``."""


@register_rule(TemporalLayer)
def as_one_clip(module: TemporalLayer, x: PackedTensor) -> Tensor:
    # The rules of the layers within keep the subvideos apart.
    return module.net(module.mix(x, len(x)))


def over_time(layer: nn.Module, frames: Tensor, length: int) -> Tensor:
    """Apply a layer for clips ``[N, C, T, H, W]`` to frames ``[N * T, C, H, W]``."""
    clips = frames.unflatten(0, (-1, length)).transpose(1, 2)
    return layer(with_usual_strides(clips)).transpose(1, 2).flatten(0, 1)


def time_conv(channels: int, groups: int = 1) -> nn.Conv3d:
    return nn.Conv3d(
        channels, channels, (3, 1, 1), padding=(1, 0, 0), groups=groups, bias=False
    )


class TemporalResNet(ResNet):
    """Subclasses wrap the first convolution of blocks in a ``TemporalLayer``."""

    def __init__(self, depth: int, num_segments: int, **kwargs: Any) -> None:
        super().__init__(depth, **kwargs)
        self.num_segments = num_segments

    def first_layers(self) -> Iterator[tuple[int, int, Any]]:
        """Each block's stage from 1, its place there, and its first ``ConvModule``."""
        for stage, name in enumerate(self.res_layers, 1):
            for place, block in enumerate(getattr(self, name)):
                yield stage, place, block.conv1

    def init_weights(self) -> None:
        init_backbone(self)

    def train(self, mode: bool = True) -> TemporalResNet:
        super().train(mode)  # Returns None, which breaks `model = model.eval()`.
        return self
