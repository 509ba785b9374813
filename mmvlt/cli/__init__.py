"""The ``mmvlt`` command."""

from .main import main

__all__ = ['main']
