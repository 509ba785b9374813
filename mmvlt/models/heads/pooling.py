"""How each stock head scores subvideos apart.

A head's rule, ``rule(head, features)``, returns logits ``[subvideos, classes]``. These
pool first and then call the stock head, whose own pool has nothing left to do.
"""

from typing import Any

import torch
import torch.nn.functional as F
from mmaction.models import heads
from torch import Tensor

from ...svind import PackedTensor, mean_features, register_rule, unpack
from ...svind.packed import frames_first, tensors_in
from ...svind.retime import altered


def pooled_features(head: heads.BaseHead, features: Any) -> Tensor:
    """What the head's first layer reads of each subvideo: ``[subvideos, C]``."""
    if isinstance(head, heads.MViTHead):
        features = features[-1][1] if head.with_cls_token else features[-1]
    if getattr(head, 'spatial_type', None) == 'max':
        return frames_first(unpack(F.adaptive_max_pool3d(features, 1))).flatten(1)
    # SlowFast's head reads its second pathway first.
    paths: list[Any] = list(tensors_in(features))
    return torch.cat([mean_features(path) for path in reversed(paths)], dim=1)


@register_rule(heads.I3DHead, heads.X3DHead, heads.TPNHead)
def pooled_volume(head: heads.BaseHead, features: PackedTensor) -> Tensor:
    return head(pooled_features(head, features)[..., None, None, None])


@register_rule(heads.TimeSformerHead, heads.UniFormerHead)
def pooled_token(head: heads.BaseHead, features: PackedTensor) -> Tensor:
    return head(pooled_features(head, features))


@register_rule(heads.MViTHead)
def last_stage(head: heads.MViTHead, features: tuple) -> Tensor:
    return altered(head, pre_logits=lambda x: x)(pooled_features(head, features))


@register_rule(heads.SlowFastHead)
def two_pathways(head: heads.SlowFastHead, features: tuple) -> Tensor:
    return head([mean_features(path)[..., None, None, None] for path in features])


@register_rule(heads.TSNHead)
def pooled_frames(head: heads.TSNHead, features: PackedTensor) -> Tensor:
    return head(mean_features(features)[..., None, None], num_segs=1)


@register_rule(heads.TSMHead)
def scored_frames(head: heads.TSMHead, features: PackedTensor) -> Tensor:
    """Dropout and the classifier act on each frame, before the mean."""
    frames = unpack(features).mean((2, 3), keepdim=True)
    one_each = altered(head, num_segments=1, temporal_pool=False)
    return features.timeline.mean(one_each(frames, num_segs=1))
