"""What the kernels share. Each sees a channels-last tensor as ``[pixels, C]``, in tiles."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

TILE = 2048
WIDEST = 128
IN_TRITON = {torch.float32: tl.float32, torch.float64: tl.float64}


def start(kernel: Any, grid: tuple[int, ...], x: Tensor, *args: Any) -> None:
    """Call ``kernel(x, *args)`` on the device of ``x``."""
    with torch.cuda.device_of(x):
        # Triton 3.10 would stop fusing a product with a sum, and 3.9 warns of that.
        kernel[grid](x, *args, enable_fp_fusion=True)


def launch(kernel: Any, x: Tensor, channels: int, *args: Any, runs: int = 0) -> None:
    """Call ``kernel(x, pixels, channels, *args, ROWS, WIDTH, EXACT)`` on each tile.

    With ``runs``, each column of tiles has only that many programs, which loop over it.
    """
    pixels, width = x.numel() // channels, tile_width(channels)
    programs = (runs or -(-pixels * width // TILE)) * -(-channels // width)
    constants = TILE // width, width, IN_TRITON[exact_type(x)]
    start(kernel, (programs,), x, pixels, channels, *args, *constants)


def exact_type(x: Tensor) -> torch.dtype:
    """The type in which to add up values of ``x``."""
    return torch.float64 if x.dtype == torch.float64 else torch.float32


def tap_constants(offsets: range) -> tuple[int, int, int]:
    """A kernel's ``TAPS``, ``FIRST`` and ``STEP``."""
    return len(offsets), offsets.start, offsets.step


def tile_width(channels: int) -> int:
    return min(1 << (channels - 1).bit_length(), WIDEST)


@triton.jit
def tile(channels: int, ROWS: tl.constexpr, WIDTH: tl.constexpr) -> tuple:
    """This program's pixels ``[ROWS, 1]`` and channels ``[1, WIDTH]``."""
    columns = tl.cdiv(channels, WIDTH)
    pixel = tl.program_id(0) // columns * ROWS + tl.arange(0, ROWS)
    channel = tl.program_id(0) % columns * WIDTH + tl.arange(0, WIDTH)
    return pixel[:, None], channel[None, :]


@triton.jit
def place(pixel: tl.tensor, channel: tl.tensor, channels: int) -> tl.tensor:
    """In 64 bits, since a large batch has over 2**31 values."""
    return pixel.to(tl.int64) * channels + channel
