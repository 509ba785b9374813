"""UniFormerV2: its local blocks may hold batch norm, so they stay on the timeline."""

from functools import partial
from math import isqrt
from typing import Any

import torch
from mmaction.models.backbones.uniformerv2 import Transformer, UniFormerV2
from torch import Tensor, nn

from ..packed import PackedTensor, pack, unpack
from ..registry import register_rule
from ..retime import RETIMERS, altered
from ..timeline import Timeline
from .whole_clip import drop_scales


def _drop_tokens(drop: nn.Module, timeline: Timeline, x: Tensor) -> Tensor:
    """Stochastic depth on ``[tokens, frames, C]``, which stock draws per batch."""
    if x.ndim == 5 or not drop.training or isinstance(drop, nn.Identity):
        return drop(x)
    return x * drop_scales(drop, x, timeline, len(x))[..., None]


def _with_own_draws(block: Any, timeline: Timeline) -> Any:
    return altered(block, drop_path=partial(_drop_tokens, block.drop_path, timeline))


@register_rule(Transformer)
def global_attention(module: Transformer, x: PackedTensor) -> Tensor:
    """From ``[1 + H * W, frames, C]`` to ``[subvideos, C]``."""
    timeline = x.timeline
    side = isqrt(len(x) - 1)
    summaries = [module.temporal_cls_token.repeat(1, n, 1) for n, _ in timeline.runs]
    global_layers = zip(module.dpe, module.dec, strict=True)
    for depth, block in enumerate(module.resblocks):
        # As one clip: the rules of its convolutions keep the subvideos apart.
        x = _with_own_draws(block, timeline)(x, timeline.total)
        if depth not in module.return_list:
            continue
        embed, extractor = next(global_layers)
        volume = x[1:].permute(2, 1, 0).unflatten(2, (side, side))[None]
        positions = embed(volume)[0].flatten(2).permute(2, 1, 0)
        tokens = unpack(torch.cat([x[:1], x[1:] + positions]))
        batches = tokens.split([n * length for n, length in timeline.runs], 1)
        for i, (batch, run) in enumerate(zip(batches, timeline.runs, strict=True)):
            # [T * tokens, N, C]
            memory = batch.unflatten(1, run).permute(2, 0, 1, 3).flatten(0, 1)
            one_each = timeline.with_lengths([1] * run[0])
            summaries[i] = _with_own_draws(extractor, one_each)(summaries[i], memory)
    share = module.balance.sigmoid()
    mixed = (
        torch.cat(summaries, 1)[0] * (1 - share) + timeline.mean(unpack(x)[0]) * share
    )
    return pack(module.norm(mixed), timeline.pooled)


def _steps(module: UniFormerV2, length: int) -> dict[str, Any]:
    conv = module.conv1
    steps = (length + 2 * conv.padding[0] - conv.kernel_size[0]) // conv.stride[0] + 1
    return dict(transformer=altered(module.transformer, T=steps))


RETIMERS[UniFormerV2] = _steps
