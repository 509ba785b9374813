"""ACTION-Net (Wang et al., CVPR 2021): a learnt shift, and three gates on its result."""

from typing import Any

import torch
import torch.nn.functional as F
from mmaction.registry import MODELS
from torch import Tensor, nn

from ...svind import PackedTensor, register_rule
from .temporal_resnet import TemporalLayer, TemporalResNet, over_time, time_conv


class NextMinusThis(nn.Module):
    """``later(t + 1) - earlier(t)`` for rows ``[N * length, C]``; 0 at a clip's end."""

    def forward(self, earlier: Tensor, later: Tensor, length: int) -> Tensor:
        earlier, later = (x.unflatten(0, (-1, length)) for x in (earlier, later))
        return F.pad(later[:, 1:] - earlier[:, :-1], (0, 0, 0, 1)).flatten(0, 1)


@register_rule(NextMinusThis)
def masked_difference(
    module: NextMinusThis, earlier: PackedTensor, later: Tensor, length: int
) -> Tensor:
    return (later.roll(-1, 0) - earlier).index_fill(0, earlier.timeline.ends(1), 0)


def _pointwise(inputs: int, outputs: int) -> nn.Conv3d:
    return nn.Conv3d(inputs, outputs, 1, bias=False)


class Excitations(TemporalLayer):
    """Shift, then scale by 3 plus a gate each for place, channel and motion."""

    def __init__(self, net: nn.Module, channels: int, num_segments: int) -> None:
        narrow, fold = channels // 16, channels // 8
        # All 3D, so that ResNet's initialisation of 2D convolutions passes them by.
        parts = dict(
            shift=time_conv(channels, groups=channels),
            place=nn.Conv3d(1, 1, 3, padding=1, bias=False),
            channel=nn.Sequential(
                _pointwise(channels, narrow),
                time_conv(narrow),
                nn.ReLU(),
                _pointwise(narrow, channels),
            ),
            motion_in=_pointwise(channels, narrow),
            motion_norm=nn.BatchNorm2d(narrow),
            motion_blur=nn.Conv3d(narrow, narrow, (1, 3, 3), groups=narrow, bias=False),
            motion_difference=NextMinusThis(),
            motion_out=_pointwise(narrow, channels),
        )
        super().__init__(nn.ModuleDict(parts), net, num_segments)
        taps = torch.tensor([2] * fold + [0] * fold + [1] * (channels - 2 * fold))
        with torch.no_grad():  # TSM's shift.
            self.temporal.shift.weight.copy_(F.one_hot(taps, 3).view(-1, 1, 3, 1, 1))

    def mix(self, x: Tensor, length: int) -> Tensor:
        parts = self.temporal
        z = over_time(parts.shift, x, length)
        place = over_time(parts.place, z.mean(1, keepdim=True), length)
        channel = over_time(parts.channel, z.mean((2, 3), keepdim=True), length)
        narrow = parts.motion_norm(F.conv2d(z, parts.motion_in.weight.squeeze(2)))
        blur = parts.motion_blur
        blurred = F.conv2d(
            narrow, blur.weight.squeeze(2), padding=1, groups=blur.groups
        )
        # The mean over the frame comes first: it commutes with the difference.
        change = parts.motion_difference(
            narrow.mean((2, 3)), blurred.mean((2, 3)), length
        )
        motion = F.linear(change, parts.motion_out.weight.flatten(1))[..., None, None]
        return z * (3 + channel.sigmoid() + motion.sigmoid()) + z * place.sigmoid()


@MODELS.register_module()
class ResNetACTION(TemporalResNet):
    """A 2D ResNet with an ACTION module ahead of each residual branch.

    A module starts with a gain of about 4.5, so do not freeze batch norm at ImageNet's
    statistics.

    Args:
        depth: As in ``ResNet``, like the remaining arguments. From 101, every other
            block gets a module.
        num_segments: Frames per clip under a stock recognizer.
    """

    def __init__(
        self, depth: int = 18, *, num_segments: int = 8, **kwargs: Any
    ) -> None:
        super().__init__(depth, num_segments, **kwargs)
        for _, place, first in self.first_layers():
            if depth < 101 or place % 2 == 0:
                first.conv = Excitations(first.conv, first.in_channels, num_segments)
