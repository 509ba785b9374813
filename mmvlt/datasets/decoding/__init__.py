"""Exact, selective video decoding on PyAV."""

from .container import UnreadableVideoError
from .video import Video, count_frames, read_frames

__all__ = ['UnreadableVideoError', 'Video', 'count_frames', 'read_frames']
