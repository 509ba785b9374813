"""The built-in rules, a file per kind. Importing them registers them."""

from . import (
    fusion,
    layout,
    non_local,
    shift,
    transformers,
    uniformer_v2,
    whole_clip,
    window,
)

__all__ = [
    'fusion',
    'layout',
    'non_local',
    'shift',
    'transformers',
    'uniformer_v2',
    'whole_clip',
    'window',
]
