"""Layers for a CPU that allocate their own results: see ``memory`` for why."""

from collections.abc import Iterator

import torch
from torch import Tensor

# Below this, torch's own layers are faster, and their temporaries matter little.
FEWEST_VALUES = 2**19
VALUES_PER_THREAD = 2**20  # At a time, so that they stay in the cache.


def has_kernels(x: Tensor) -> bool:
    """Whether these layers should work on ``x``. In bfloat16 they would round twice."""
    with torch._C.DisableTorchFunctionSubclass():
        is_large = x.is_cpu and x.numel() >= FEWEST_VALUES
        return is_large and x.dtype in (torch.float32, torch.float64)


def chunks(first: Tensor, *others: Tensor | None) -> Iterator[tuple]:
    """The same pieces of each along the first axis; ``None`` stays ``None``."""
    step = max(VALUES_PER_THREAD * torch.get_num_threads() // first[0].numel(), 1)
    for at in range(0, len(first), step):
        yield tuple(x if x is None else x[at : at + step] for x in (first, *others))
