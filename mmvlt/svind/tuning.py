"""Where our kernels were measured to beat torch's. Elsewhere, torch's are used."""

from functools import cache
from math import inf
from typing import NamedTuple

import torch
from torch import Tensor


class Tuning(NamedTuple):
    # The fewest channels for which these are faster.
    winograd: float = inf
    matrix_product: float = inf  # For a 1×1 convolution, with its gradients.
    # The widest result, in pixels, for which a 3×3 convolution trains faster so.
    side_by_side: int = 0
    # Whether a ResNet's 7×7 stem trains faster on pairs of pixels.
    stem_in_pairs: bool = False


_MEASURED = {
    ('AVX2', torch.float32): Tuning(winograd=64, matrix_product=512),
    ('AMX', torch.float32): Tuning(winograd=128, matrix_product=512),
    ('AMX', torch.bfloat16): Tuning(
        matrix_product=64, side_by_side=8, stem_in_pairs=True
    ),
}


@cache
def cpu_kind() -> str:
    has_amx = torch.cpu._is_amx_tile_supported()
    return 'AMX' if has_amx else torch.backends.cpu.get_cpu_capability()


def tuning_for(x: Tensor) -> Tuning:
    """For a convolution of the frames ``x``, in the type that it will compute in."""
    if not x.is_cpu or x.ndim != 4:
        return Tuning()
    dtype = x.dtype
    if torch._C._is_any_autocast_enabled() and dtype != torch.float64:
        dtype = torch.bfloat16
    return _MEASURED.get((cpu_kind(), dtype), Tuning())
