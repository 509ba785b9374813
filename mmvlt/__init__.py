"""Variable Length Training for MMAction2. Importing this registers its components."""

from . import compat  # isort: skip  (first: it makes `mmaction.models` importable)
from .apis import Prediction, Predictor, convert_config, export_onnx, export_stock
from .datasets import (
    RawframeListDataset,
    RepeatAugListDataset,
    SampleLogLengths,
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
from .evaluation import Cascade, MultiFrameDeltaMetric, Scores, delta, fit_cascade
from .models import (
    ConsistencyLoss,
    FFNRecognizer,
    InceptionI3D,
    MutualNetRecognizer,
    ResNetACTION,
    ResNetMVF,
    ResNetTPConv,
    SeparatedPoolingHead,
    VLTRecognizer,
)
from .svind import SVIndBackbone, each_clip, register_rule

__all__ = [
    'AtomicCheckpointHook',
    'Cascade',
    'ConsistencyLoss',
    'FFNRecognizer',
    'InceptionI3D',
    'MultiFrameDeltaMetric',
    'MultiFrameTestLoop',
    'MultiFrameValLoop',
    'MutualNetRecognizer',
    'Prediction',
    'Predictor',
    'RawframeListDataset',
    'RepeatAugListDataset',
    'ResNetACTION',
    'ResNetMVF',
    'ResNetTPConv',
    'SVIndBackbone',
    'SampleLogLengths',
    'SampleSubvideos',
    'SampleTwiceFrames',
    'Scores',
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
    'export_onnx',
    'export_stock',
    'fit_cascade',
    'read_frames',
    'register_rule',
    'temporal_pack_collate',
]
