"""Tell a network the length of its input, by a scale and shift after each batch norm.

At any one length they fold into that batch norm, which leaves the stock network.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from .packed import PackedTensor, is_volume, timeline_of
from .retime import RETIMERS

KEY = 'per_length'


def is_per_length(key: str) -> bool:
    """Whether a state dict's key names the scales and shifts of a batch norm."""
    return key.endswith(f'.{KEY}')


def _shares(knots: Sequence[int], lengths: Tensor) -> Tensor:
    """``[lengths, knots]``: linear in log length between knots, and level beyond."""
    places = torch.tensor(knots, dtype=torch.float64).log()
    spans = lengths.double().log()[:, None] - places[:-1]
    passed = (spans / (places[1:] - places[:-1])).clamp(0, 1)
    one = torch.ones_like(passed[:, :1])
    return torch.cat([one, passed], 1) - torch.cat([passed, 0 * one], 1)


def _scale_and_shift(norm: Any, shares: Tensor) -> tuple[Tensor, Tensor]:
    # No matrix product, which autocast would round.
    scale, shift = (shares[:, :, None, None] * norm.per_length).sum(1).unbind(1)
    return 1 + scale, shift


class _Conditioned:
    """A batch norm's ``forward``; an object, so that copies of the model get their own."""

    def __init__(self, norm: Any) -> None:
        self.norm = norm

    def __call__(self, x: Tensor) -> Tensor:
        if not isinstance(x, PackedTensor):
            raise ValueError(
                'With length_knots the backbone must know the length. Call the recognizer, '
                'or write a stock model with `mmvlt export`.'
            )
        norm, timeline = self.norm, timeline_of(x)
        shares = timeline.keep(
            (KEY, norm.length_knots),
            lambda: _shares(norm.length_knots, torch.tensor(timeline.sampled)).to(
                x.device, norm.per_length.dtype, non_blocking=True
            ),
        )
        normal = type(norm).forward(norm, x)
        pair = [each[timeline.owners] for each in _scale_and_shift(norm, shares)]
        if is_volume(x):
            pair = [each.T[None] for each in pair]
        scale, shift = (
            each.to(normal.dtype)[(..., *[None] * (x.ndim - each.ndim))]
            for each in pair
        )
        return normal * scale + shift


def _folded(norm: Any, length: int) -> dict[str, Tensor]:
    if KEY not in norm._parameters:
        return {}
    # While ONNX export traces, the length is a tensor.
    lengths = (length if isinstance(length, Tensor) else torch.tensor(length)).view(1)
    shares = _shares(norm.length_knots, lengths).to(norm.per_length)
    scale, shift = (each[0] for each in _scale_and_shift(norm, shares))
    return dict(weight=norm.weight * scale, bias=norm.bias * scale + shift)


RETIMERS[_BatchNorm] = _folded


def conditionable_norms(backbone: nn.Module) -> list[Any]:
    norms = [m for m in backbone.modules() if isinstance(m, _BatchNorm) and m.affine]
    # Torch and mmengine swap those layers for new ones, which would lose the parameter.
    if not norms or any(isinstance(norm, nn.SyncBatchNorm) for norm in norms):
        raise ValueError(
            'length_knots needs a backbone with batch norm, and no SyncBN.'
        )
    return norms


def condition_on_length(backbone: nn.Module, knots: Sequence[int]) -> None:
    """Give each batch norm a learned scale and shift at each knot, at first neutral."""
    if len(knots) < 2:
        raise ValueError(f'length_knots needs two lengths or more, not {list(knots)}.')
    for norm in conditionable_norms(backbone):
        norm.length_knots = tuple(knots)
        zeros = norm.weight.new_zeros(len(knots), 2, norm.num_features)
        norm.register_parameter(KEY, nn.Parameter(zeros))
        norm.forward = _Conditioned(norm)
