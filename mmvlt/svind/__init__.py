"""Subvideo independence: the timeline, the rules that respect it, and the probe."""

from . import rules
from .backbone import SVIndBackbone
from .errors import FrameCountError, FrameMixingError
from .packed import PackedTensor, pack, unpack
from .registry import register_rule
from .timeline import Timeline

__all__ = [
    'FrameCountError',
    'FrameMixingError',
    'PackedTensor',
    'SVIndBackbone',
    'Timeline',
    'pack',
    'register_rule',
    'rules',
    'unpack',
]
