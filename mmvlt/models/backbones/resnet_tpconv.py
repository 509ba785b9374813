"""ResNet with temporal partial convolutions (section 3.1 of the VLT paper)."""

from typing import Any

import torch
from mmaction.models import ResNet
from mmaction.registry import MODELS
from torch import Tensor, nn

from ...svind import PackedTensor, register_rule
from ..weights.pretrained import init_backbone


class TemporalPartialConv(nn.Module):
    """Convolve the first ``channels`` over time, pass the rest, then run ``net``."""

    def __init__(self, net: nn.Module, channels: int, num_segments: int) -> None:
        super().__init__()
        self.num_segments = num_segments
        self.temporal = nn.Conv3d(
            channels, channels, (3, 1, 1), padding=(1, 0, 0), bias=False
        )
        # The identity, so that ImageNet features survive the first steps.
        nn.init.dirac_(self.temporal.weight)
        self.net = net

    def forward(self, x: Tensor) -> Tensor:
        return self.forward_in_clips(x, self.num_segments)

    def forward_in_clips(self, x: Tensor, length: int) -> Tensor:
        channels = self.temporal.in_channels
        part, rest = x.split([channels, x.shape[1] - channels], dim=1)
        clips = part.unflatten(0, (-1, length)).transpose(1, 2)  # [N, c, T, H, W]
        mixed = self.temporal(clips).transpose(1, 2).flatten(0, 1)
        return self.net(torch.cat([mixed, rest], dim=1))


@register_rule(TemporalPartialConv)
def partial_window(module: TemporalPartialConv, x: PackedTensor) -> Tensor:
    # The whole timeline as one clip: the convolution's own rule keeps subvideos apart.
    return module.forward_in_clips(x, len(x))


@MODELS.register_module()
class ResNetTPConv(ResNet):
    """A 2D ResNet with a 3x1x1 partial convolution ahead of each residual branch.

    Args:
        depth: As in ``ResNet``, like the remaining arguments.
        partial_ratio: The share of each block's input channels that is convolved.
        num_segments: Frames per clip under a stock recognizer. ``VLTRecognizer``
            takes lengths from its input instead.
    """

    def __init__(
        self,
        depth: int = 18,
        *,
        partial_ratio: float = 0.25,
        num_segments: int = 8,
        **kwargs: Any,
    ) -> None:
        if not 1 / 64 <= partial_ratio <= 1:
            raise ValueError(
                f'partial_ratio must be in [1/64, 1], not {partial_ratio}.'
            )
        super().__init__(depth, **kwargs)
        self.num_segments = num_segments
        for stage in self.res_layers:
            for block in getattr(self, stage):
                conv = block.conv1.conv
                channels = int(conv.in_channels * partial_ratio)
                block.conv1.conv = TemporalPartialConv(conv, channels, num_segments)

    def init_weights(self) -> None:
        init_backbone(self)

    def train(self, mode: bool = True) -> 'ResNetTPConv':
        super().train(mode)  # Returns None, which breaks `model = model.eval()`.
        return self
