"""Operations that see a whole clip: global pools, clip norms and stochastic depth."""

from typing import Any

import torch.nn.functional as F
from mmaction.models.necks.tpn import AuxHead
from torch import Tensor, nn

from ..arguments import per_axis
from ..errors import FrameMixingError
from ..groups import on_whole_clips
from ..packed import PackedTensor, as_volume, is_volume, mean_features, pack, unpack
from ..registry import register_rule
from ..timeline import Timeline

for _function in (F.adaptive_max_pool3d, F.group_norm, F.dropout3d):
    register_rule(_function)(on_whole_clips(_function))


@register_rule(F.adaptive_avg_pool3d)
def clip_mean(x: PackedTensor, output_size: Any) -> Any:
    """One step for each subvideo, which arithmetic broadcasts back over its frames."""
    if per_axis(output_size) != (1, 1, 1) or not is_volume(x):
        return on_whole_clips(F.adaptive_avg_pool3d)(x, output_size)
    means = mean_features(x).to(x.dtype)
    return pack(as_volume(means[..., None, None]), x.timeline.pooled)


@register_rule(F.instance_norm)
def clip_statistics(x: PackedTensor, **kwargs: Any) -> Any:
    if (
        kwargs['use_input_stats']
        and kwargs['running_mean'] is not None
        and is_volume(x)
    ):
        raise FrameMixingError('InstanceNorm3d cannot keep running statistics.')
    return on_whole_clips(F.instance_norm)(x, **kwargs)


def drop_scales(drop: nn.Module, like: Tensor, timeline: Timeline, rows: int) -> Tensor:
    """What stochastic depth multiplies by, drawn per subvideo: ``[rows, frames]``."""
    ones = unpack(like).new_ones(rows * len(timeline), 1)
    return (
        type(drop).forward(drop, ones).view(rows, -1).index_select(1, timeline.owners)
    )


# By name: mmcv, timm, torchvision and many papers' code each have their own class.
@register_rule('DropPath', 'StochasticDepth')
def drop_per_subvideo(module: nn.Module, x: PackedTensor) -> Tensor:
    if not (module.training and is_volume(x)):
        return type(module).forward(module, x)
    return x * drop_scales(module, x, x.timeline, 1).view(1, 1, -1, 1, 1)


@register_rule(AuxHead)
def separated_pooling(module: AuxHead, x: PackedTensor) -> Tensor:
    return module.fc(module.dropout(mean_features(module.conv(x))))
