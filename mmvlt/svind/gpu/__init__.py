"""Triton kernels for the steps that a GPU's memory bounds, and when they are used.

Triton is optional, so the modules here are imported where they run.
"""

import logging
from functools import cache

import torch
from mmengine.logging import print_log
from torch import Tensor

# A smaller tensor takes the GPU less time than Triton takes the host to launch.
FEWEST_VALUES = 2**22


def has_kernels(x: Tensor) -> bool:
    """Whether our kernels should work on ``x``."""
    with torch._C.DisableTorchFunctionSubclass():
        is_large = x.is_cuda and x.numel() >= FEWEST_VALUES
        return is_large and x.is_floating_point() and _triton_runs(x.device)


@cache
def _triton_runs(device: torch.device) -> bool:
    try:
        from .pool import max_pool

        max_pool(torch.zeros(1, 1, 1, 1, device=device), 1, 1, 0)
    except Exception as error:  # No Triton, no C compiler, or too old a card.
        print_log(
            f"Triton does not run here, so mmvlt uses torch's slower kernels: {error}",
            'current',
            logging.WARNING,
        )
        return False
    return True
