"""Loops and hooks for mmengine's runner."""

from .checkpoint_hook import AtomicCheckpointHook
from .loops import MultiFrameTestLoop, MultiFrameValLoop
from .setup_hook import VLTSetupHook

__all__ = [
    'AtomicCheckpointHook',
    'MultiFrameTestLoop',
    'MultiFrameValLoop',
    'VLTSetupHook',
]
