"""Features from the image backbones of timm, torchvision and MMPreTrain."""

from types import SimpleNamespace

from mmaction.models import Recognizer2D
from torch import Tensor, nn


def image_features(
    library: str, feature_shape: str | None, backbone: nn.Module, frames: Tensor
) -> Tensor:
    """As ``Recognizer2D`` takes them: each library has its own entry point."""
    # Current timm says when features are channels-last, which older configs do not.
    stated = getattr(backbone, 'output_fmt', None)
    recognizer = SimpleNamespace(
        backbone=backbone, backbone_from=library, feature_shape=feature_shape or stated
    )
    return Recognizer2D.extract_feat(recognizer, frames[None], stage='backbone')[0]
