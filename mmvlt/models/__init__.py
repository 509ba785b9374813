"""Recognizer, head, loss, backbone and preprocessor."""

from .backbones.resnet_tpconv import ResNetTPConv
from .data_preprocessors.timeline_preprocessor import TimelinePreprocessor
from .heads.separated_pooling_head import SeparatedPoolingHead
from .losses.consistency_loss import ConsistencyLoss
from .recognizers.vlt_recognizer import VLTRecognizer

__all__ = [
    'ConsistencyLoss',
    'ResNetTPConv',
    'SeparatedPoolingHead',
    'TimelinePreprocessor',
    'VLTRecognizer',
]
