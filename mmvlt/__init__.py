"""Variable Length Training for MMAction2. Importing this registers its components."""

from . import compat  # isort: skip  (first: it makes `mmaction.models` importable)
from .apis import convert_config
from .datasets import (
    RawframeListDataset,
    RepeatAugListDataset,
    SampleSubvideos,
    SampleTwiceFrames,
    UnreadableVideoError,
    VideoDecode,
    VideoInit,
    VideoListDataset,
    count_frames,
    read_frames,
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
    'RawframeListDataset',
    'RepeatAugListDataset',
    'ResNetTPConv',
    'SVIndBackbone',
    'SampleSubvideos',
    'SampleTwiceFrames',
    'SeparatedPoolingHead',
    'UnreadableVideoError',
    'VLTRecognizer',
    'VideoDecode',
    'VideoInit',
    'VideoListDataset',
    'compat',
    'convert_config',
    'count_frames',
    'delta',
    'each_clip',
    'read_frames',
    'register_rule',
    'temporal_pack_collate',
]
