"""What scoring a video costs at each frame count."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch.utils.flop_counter import FlopCounterMode

from ..svind import SVIndBackbone
from ..svind.copies import copy_with
from ..svind.counts import SHAPE_ERRORS


@torch.no_grad()
def count_gmacs(
    network: SVIndBackbone, views: Sequence[int], frame_shape: Sequence[int]
) -> dict[str, float]:
    """Billions of multiply-adds for each length, over all of a video's ``views``.

    Torch counts them on shapes alone. The result is empty if the network needs values.
    """
    ghost = copy_with(network, lambda tensor: tensor.to('meta')).eval()
    costs = {}
    for length, number in sorted(Counter(views).items()):
        try:
            with FlopCounterMode(display=False) as counter:
                ghost.run_alone(torch.empty(length, *frame_shape, device='meta'))
        except SHAPE_ERRORS:
            return {}
        costs[str(length)] = number * counter.get_total_flops() / 2e9
    return costs
