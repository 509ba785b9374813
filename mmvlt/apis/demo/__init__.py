"""A small experiment that shows what variable-length training is for."""

from .experiment import run_demo

__all__ = ['run_demo']
