"""MVFNet (Wu et al., AAAI 2021): some channels are seen along time, height and width."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmaction.registry import MODELS
from torch import Tensor, nn

from .temporal_resnet import TemporalLayer, TemporalResNet, over_time, time_conv


class MultiViewFusion(TemporalLayer):
    """The first ``channels`` become hard-swish of the normalised sum of three views."""

    def __init__(self, net: nn.Module, channels: int, num_segments: int) -> None:
        # All 3D, so that ResNet's initialisation of 2D convolutions passes them by.
        views = dict(
            time=time_conv(channels, groups=channels),
            height=nn.Conv3d(
                channels, channels, (1, 3, 1), groups=channels, bias=False
            ),
            width=nn.Conv3d(channels, channels, (1, 1, 3), groups=channels, bias=False),
        )
        for conv in views.values():
            nn.init.normal_(conv.weight, std=(2 / (3 * channels)) ** 0.5)
        parts = nn.ModuleDict({**views, 'norm': nn.BatchNorm2d(channels)})
        super().__init__(parts, net, num_segments)

    def mix(self, x: Tensor, length: int) -> Tensor:
        views = self.temporal
        channels = views.norm.num_features
        part, rest = x.split([channels, x.shape[1] - channels], dim=1)
        # The two spatial views as one cross-shaped kernel.
        cross = F.pad(views.height.weight, (1, 1)) + F.pad(
            views.width.weight, (0, 0, 1, 1)
        )
        spatial = F.conv2d(
            part, cross.view(channels, 1, 3, 3), padding=1, groups=channels
        )
        fused = views.norm(spatial + over_time(views.time, part, length))
        return torch.cat([F.hardswish(fused), rest], dim=1)


@MODELS.register_module()
class ResNetMVF(TemporalResNet):
    """A 2D ResNet with multi-view fusion ahead of the residual branches.

    The defaults are the module's own. Its authors' Kinetics models have ``alpha=1/8``
    and ``stages=(3, 4)``.

    Args:
        depth: As in ``ResNet``, like the remaining arguments.
        alpha: The share of each block's input channels that is fused.
        stages: The stages, from 1, whose blocks get it.
        num_segments: Frames per clip under a stock recognizer.
    """

    def __init__(
        self,
        depth: int = 18,
        *,
        alpha: float = 0.5,
        stages: Sequence[int] = (1, 2, 3, 4),
        num_segments: int = 8,
        **kwargs: Any,
    ) -> None:
        if not 1 / 64 <= alpha <= 1 or not {*stages} <= {1, 2, 3, 4}:
            raise ValueError(
                f'alpha must be in [1/64, 1] and stages from 1 to 4, not {alpha}, {stages}.'
            )
        super().__init__(depth, num_segments, **kwargs)
        for stage, _, first in self.first_layers():
            if stage in stages:
                channels = int(first.in_channels * alpha)
                first.conv = MultiViewFusion(first.conv, channels, num_segments)
