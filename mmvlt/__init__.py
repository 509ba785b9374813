"""Variable Length Training for MMAction2. Importing this registers its components."""

from . import compat  # isort: skip  (first: it makes `mmaction.models` importable)
from .apis import convert_config
from .datasets import (
    SampleSubvideos,
    SampleTwiceFrames,
    VideoListDataset,
    temporal_pack_collate,
)
from .engine import AtomicCheckpointHook, MultiFrameTestLoop, MultiFrameValLoop
from .evaluation import MultiFrameDeltaMetric, delta
from .models import ConsistencyLoss, ResNetTPConv, SeparatedPoolingHead, VLTRecognizer
from .svind import SVIndBackbone, each_clip, register_rule

__all__ = [
    'AtomicCheckpointHook',
    'ConsistencyLoss',
    'MultiFrameDeltaMetric',
    'MultiFrameTestLoop',
    'MultiFrameValLoop',
    'ResNetTPConv',
    'SVIndBackbone',
    'SampleSubvideos',
    'SampleTwiceFrames',
    'SeparatedPoolingHead',
    'VLTRecognizer',
    'VideoListDataset',
    'compat',
    'convert_config',
    'delta',
    'each_clip',
    'register_rule',
    'temporal_pack_collate',
]
