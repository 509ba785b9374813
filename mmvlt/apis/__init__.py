"""Whole jobs, as the command line runs them."""

from .convert import convert_config

__all__ = ['convert_config']
