"""3×3 convolution by Winograd's F(4×4, 3×3): 36 products for a tile, in place of 144.

cuDNN does this on a GPU, but torch has no such kernel for a CPU. Cross-correlation is the
transpose of a product of polynomials, which is computed from their values at six points.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from .cpu.memory import empty_image

_TILE, _PATCH = 4, 6  # A tile of results needs a patch of input.
# The sixth point is infinity. These round about as little as a direct convolution.
_POINTS = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)
_TILES_PER_THREAD = 256  # At a time, so that they stay in the cache.
# Below these, the transforms cost more than the products that they save.
_FEWEST_TILES, _LEAST_FILL = 64, 0.75
_FEWEST_TILES_IF_KEPT = 16
_MANY_CHANNELS = 256  # With fewer, a grouped convolution multiplies faster than `bmm`.
_KEPT = WeakTensorKeyDictionary()  # From constant weights to their kernels, once used.


def _evaluation(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its six values."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


# [36, 36], [36, 9] and [36, 16]: each acts on the rows and the columns at once.
_OF_PATCH, _OF_KERNEL, _OF_TILE = (
    torch.from_numpy(np.kron(matrix, matrix))
    for matrix in (np.linalg.inv(_evaluation(_PATCH)).T, *map(_evaluation, (3, _TILE)))
)


def _grid(x: Tensor) -> tuple[int, int]:
    return -(-x.shape[2] // _TILE), -(-x.shape[3] // _TILE)


def _chunks(*batches: Tensor) -> Iterator[tuple[Tensor, ...]]:
    rows, columns = _grid(batches[0])
    frames = max(_TILES_PER_THREAD * torch.get_num_threads() // (rows * columns), 1)
    return zip(*(batch.split(frames) for batch in batches), strict=True)


def _apply(matrix: Tensor, tiles: Tensor) -> Tensor:
    return torch.bmm(matrix.to(tiles.dtype).expand(len(tiles), -1, -1), tiles)


def _tiles(x: Tensor, side: int) -> Tensor:
    """``[N, C, H, W]`` as the tiles or their patches, ``[tiles, side², C]``."""
    rim = (side - _TILE) // 2
    below, right = (rim + -size % _TILE for size in x.shape[2:])
    pixels = x.movedim(1, -1)
    if below or right:
        pixels = F.pad(pixels, (0, 0, rim, right, rim, below))
    windows = pixels.unfold(1, side, _TILE).unfold(2, side, _TILE)
    return windows.movedim(3, -1).reshape(-1, side * side, x.shape[1])


def keep_kernels(weight: Tensor) -> None:
    """Promise that ``weight`` stays as it is, so that it is transformed only once."""
    _KEPT[weight] = None


def _kernels(weight: Tensor) -> Tensor:
    """``[36, filters, C]``."""
    kernels = _KEPT.get(weight)
    if kernels is None:
        kernels = _OF_KERNEL.to(weight.dtype) @ weight.reshape(-1, 9).T
        kernels = kernels.unflatten(1, weight.shape[:2])
        if weight in _KEPT:
            _KEPT[weight] = kernels
    return kernels


def _products(values: Tensor, kernels: Tensor) -> Tensor:
    """From ``[tiles, 36, C]`` to ``[tiles, 36, filters]``."""
    if values.shape[2] >= _MANY_CHANNELS:
        return torch.bmm(values.transpose(0, 1), kernels.mT).transpose(0, 1)
    as_image = values.view(1, 1, len(values), -1).movedim(-1, 1)
    filters = kernels.view(-1, values.shape[2], 1, 1)
    products = torch.conv2d(as_image, filters, groups=_PATCH**2)
    return products.movedim(1, -1).reshape(*values.shape[:2], -1)


def _convolve(x: Tensor, weight: Tensor) -> Tensor:
    (rows, columns), (height, width), filters = _grid(x), x.shape[2:], len(weight)
    kernels = _kernels(weight)
    shape = len(x), filters, height, width
    result = empty_image(x, shape)
    for frames, out in _chunks(x, result):
        values = _apply(_OF_PATCH, _tiles(frames, _PATCH))
        tiles = _apply(_OF_TILE.T, _products(values, kernels))
        tiles = tiles.view(-1, rows, columns, _TILE, _TILE, filters).transpose(2, 3)
        pixels = out.movedim(1, -1)
        if height % _TILE or width % _TILE:
            pixels.copy_(tiles.flatten(3, 4).flatten(1, 2)[:, :height, :width])
        else:
            pixels.view(tiles.shape).copy_(tiles)
    return result


def _weight_gradient(x: Tensor, grad: Tensor) -> Tensor:
    sums = x.new_zeros(_PATCH**2, grad.shape[1], x.shape[1])
    for frames, grads in _chunks(x, grad):
        sums.baddbmm_(
            _apply(_OF_TILE, _tiles(grads, _TILE)).permute(1, 2, 0),
            _apply(_OF_PATCH, _tiles(frames, _PATCH)).transpose(0, 1),
        )
    return (sums.flatten(1).T @ _OF_KERNEL.to(x.dtype)).view(*sums.shape[1:], 3, 3)


class _Winograd(torch.autograd.Function):
    """Keeps only its input; autograd would keep the patches, which are 2.25 times that."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _convolve(x, weight)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        (x, weight), (of_x, of_weight) = ctx.saved_tensors, ctx.needs_input_grad
        with torch.autocast('cpu', enabled=False):
            return (
                winograd(grads[0], weight.transpose(0, 1).flip(2, 3)) if of_x else None,
                _weight_gradient(x, grads[0]) if of_weight else None,
            )


def winograd(x: Tensor, weight: Tensor) -> Tensor:
    """``conv2d(x, weight, padding=1)`` on a CPU, for a 3×3 kernel."""
    return _Winograd.apply(x, weight)


def winograd_is_faster(x: Tensor, weight: Tensor) -> bool:
    rows, columns = _grid(x)
    fewest_tiles = _FEWEST_TILES_IF_KEPT if weight in _KEPT else _FEWEST_TILES
    return (
        len(x) * rows * columns >= fewest_tiles
        and x.shape[2] * x.shape[3] >= _LEAST_FILL * rows * columns * _TILE**2
    )
