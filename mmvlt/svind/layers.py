"""Whether a layer may be folded into its neighbours."""

from typing import Any

from mmengine.model.utils import _BatchNormXd
from torch import nn

# Each with its input's numbers of axes. On one device, the last stands in for SyncBN.
NORMS = {nn.BatchNorm2d: (4,), nn.BatchNorm3d: (5,), _BatchNormXd: (4, 5)}


def is_hooked(layer: nn.Module) -> bool:
    return bool(
        layer._forward_pre_hooks
        or layer._forward_hooks
        or layer._backward_pre_hooks
        or layer._backward_hooks
    )


def is_plain(layer: Any, *kinds: type) -> bool:
    """Whether nothing, such as `length_knots` or spectral norm, adds to its work.

    By exact type: a subclass may do more with its weights, such as standardise them.
    """
    return (
        type(layer) in kinds
        and 'forward' not in vars(layer)
        and not is_hooked(layer)
        and getattr(layer, 'track_running_stats', True)
    )
