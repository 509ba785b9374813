"""The built-in rules, a file per kind. Importing them registers them."""

from . import shift, window

__all__ = ['shift', 'window']
