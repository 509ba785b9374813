"""Transformers have no batch statistics, so stock code runs on equal lengths."""

from typing import Any

from mmaction.models import MViT, SwinTransformer3D, TimeSformer
from mmaction.models.backbones.uniformer import SABlock
from mmaction.models.backbones.vit_mae import VisionTransformer
from torch import Tensor, nn

from ..groups import by_length, require_no_batch_statistics
from ..packed import PackedTensor
from ..registry import register_rule
from ..retime import RETIMERS, built_for, resample_table


@register_rule(MViT, SABlock, SwinTransformer3D, TimeSformer, VisionTransformer)
def equal_lengths(module: nn.Module, x: PackedTensor) -> Any:
    require_no_batch_statistics(module)

    def run(clips: Tensor) -> Any:
        twin = built_for(module, clips.shape[2])
        return type(twin).forward(twin, clips)

    return by_length(run, x)


def _time_table(module: TimeSformer, length: int) -> dict[str, Tensor]:
    if module.attention_type == 'space_only':
        return {}
    return dict(time_embed=resample_table(module.time_embed, module.num_frames, length))


def _position_table(module: VisionTransformer, length: int) -> dict[str, Tensor]:
    steps = module.pos_embed.shape[1] // (module.grid_size[0] * module.grid_size[1])
    tubelets = length // module.patch_embed.projection.stride[0]
    return dict(pos_embed=resample_table(module.pos_embed, steps, tubelets))


RETIMERS.update({TimeSformer: _time_table, VisionTransformer: _position_table})
