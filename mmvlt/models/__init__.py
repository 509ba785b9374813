"""Recognizers, head, loss, backbones and preprocessor."""

from .backbones.i3d_rivals import ConvNet3D, InceptionLSTM, InceptionTwoStream
from .backbones.inception_i3d import InceptionI3D
from .backbones.resnet_action import ResNetACTION
from .backbones.resnet_mvf import ResNetMVF
from .backbones.resnet_tpconv import ResNetTPConv
from .data_preprocessors.timeline_preprocessor import TimelinePreprocessor
from .heads.separated_pooling_head import SeparatedPoolingHead
from .losses.consistency_loss import ConsistencyLoss
from .recognizers.ffn import FFNRecognizer
from .recognizers.mutualnet import MutualNetRecognizer
from .recognizers.vlt_recognizer import VLTRecognizer

__all__ = [
    'ConsistencyLoss',
    'ConvNet3D',
    'FFNRecognizer',
    'InceptionI3D',
    'InceptionLSTM',
    'InceptionTwoStream',
    'MutualNetRecognizer',
    'ResNetACTION',
    'ResNetMVF',
    'ResNetTPConv',
    'SeparatedPoolingHead',
    'TimelinePreprocessor',
    'VLTRecognizer',
]
