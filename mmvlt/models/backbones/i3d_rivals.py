"""The four models that the I3D paper compares with, for stock ``Recognizer3D``.

Each takes ``[N, C, T, H, W]`` and feeds an ``I3DHead``. The two-stream ones take 3 RGB
channels and then 10 stacked flow fields, as ``RGBFlowDecode`` gives them.
"""

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule, ModuleList
from torch import Tensor, nn

from .inception_i3d import CHANNELS, InceptionI3D

FLOW_CHANNELS = 20


@MODELS.register_module()
class InceptionLSTM(BaseModule):
    """ConvNet+LSTM: 512 units on each frame's features, with batch norm on their input.

    In training the head averages all steps; in testing it gets the last.
    """

    def __init__(self, pretrained: str | None = None) -> None:
        super().__init__()
        self.trunk = InceptionI3D(pretrained=pretrained, inflated=False)
        self.norm = nn.BatchNorm1d(CHANNELS)
        self.lstm = nn.LSTM(CHANNELS, 512, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        steps = self.lstm(self.norm(self.trunk(x).mean((3, 4))).mT)[0].mT  # [N, C, T]
        return (steps if self.training else steps[..., -1:])[..., None, None]


@MODELS.register_module()
class ConvNet3D(BaseModule):
    """The C3D variant with batch norm, from 16 frames of 112 px to 4096 channels."""

    def __init__(self, dropout_ratio: float = 0.5) -> None:
        super().__init__(init_cfg=dict(type='Kaiming', layer='Conv3d'))
        layers: list[nn.Module] = []
        inputs = 3
        for stage in ((64,), (128,), (256, 256), (512, 512), (512, 512)):
            for width in stage:
                conv = nn.Conv3d(inputs, width, 3, padding=1, bias=False)
                layers += [conv, nn.BatchNorm3d(width), nn.ReLU(inplace=True)]
                inputs = width
            layers.append(nn.MaxPool3d(2, ceil_mode=True))  # Rounding up leaves 1x4x4.
        self.layers = nn.Sequential(*layers, nn.Flatten())
        for inputs in (512 * 4 * 4, 4096):
            self.layers += nn.Sequential(
                nn.Dropout(dropout_ratio),
                nn.Linear(inputs, 4096, bias=False),
                nn.BatchNorm1d(4096),
                nn.ReLU(inplace=True),
            )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)[..., None, None, None]


@MODELS.register_module()
class InceptionTwoStream(BaseModule):
    """Two-Stream: 2048 channels, on which one classifier sums the streams' logits.

    Args:
        fused: 3D-Fused: a 3x3x3 convolution to 512 channels and a max-pool follow.
    """

    def __init__(self, pretrained: str | None = None, fused: bool = False) -> None:
        super().__init__()
        self.streams = ModuleList(
            InceptionI3D(channels, pretrained, inflated=False)
            for channels in (3, FLOW_CHANNELS)
        )
        self.fusion = nn.Sequential()
        if fused:
            self.fusion += nn.Sequential(
                nn.Conv3d(2 * CHANNELS, 512, 3, padding=1, bias=False),
                nn.BatchNorm3d(512),
                nn.ReLU(inplace=True),
                nn.MaxPool3d(3, 2, 1),
            )

    def forward(self, x: Tensor) -> Tensor:
        inputs = zip(self.streams, x.split([3, FLOW_CHANNELS], 1), strict=True)
        return self.fusion(torch.cat([stream(part) for stream, part in inputs], 1))
