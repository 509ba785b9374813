"""Subvideo independence: the timeline, the rules that respect it, and the probe."""

from . import rules
from .backbone import SVIndBackbone
from .errors import FrameCountError, FrameMixingError
from .groups import by_length, each_clip, per_subvideo
from .packed import PackedTensor, mean_features, pack, unpack
from .registry import register_rule
from .timeline import Timeline

__all__ = [
    'FrameCountError',
    'FrameMixingError',
    'PackedTensor',
    'SVIndBackbone',
    'Timeline',
    'by_length',
    'each_clip',
    'mean_features',
    'pack',
    'per_subvideo',
    'register_rule',
    'rules',
    'unpack',
]
