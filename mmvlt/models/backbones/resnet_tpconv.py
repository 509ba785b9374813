"""ResNet with temporal partial convolutions (section 3.1 of the VLT paper)."""

from typing import Any

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from .temporal_resnet import TemporalLayer, TemporalResNet, over_time, time_conv


class TemporalPartialConv(TemporalLayer):
    """Convolve the first ``channels`` over time, and pass the rest."""

    def __init__(self, net: nn.Module, channels: int, num_segments: int) -> None:
        super().__init__(time_conv(channels), net, num_segments)
        # The identity, so that ImageNet features survive the first steps.
        nn.init.dirac_(self.temporal.weight)

    def mix(self, x: Tensor, length: int) -> Tensor:
        channels = self.temporal.in_channels
        part, rest = x.split([channels, x.shape[1] - channels], dim=1)
        return torch.cat([over_time(self.temporal, part, length), rest], dim=1)


@MODELS.register_module()
class ResNetTPConv(TemporalResNet):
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
        super().__init__(depth, num_segments, **kwargs)
        for _, _, first in self.first_layers():
            channels = int(first.in_channels * partial_ratio)
            first.conv = TemporalPartialConv(first.conv, channels, num_segments)
