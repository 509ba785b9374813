"""Non-local blocks: attention within each subvideo, batch norm over all."""

from mmaction.models.backbones.resnet_tsm import NL3DWrapper
from mmcv.cnn import NonLocal3d
from torch import Tensor

from ..groups import by_length
from ..packed import PackedTensor, as_volume, frames_first
from ..registry import register_rule


@register_rule(NonLocal3d)
def non_local(module: NonLocal3d, x: PackedTensor) -> Tensor:
    def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        grid = queries.shape[2:]
        queries, keys = queries.flatten(2), keys.flatten(2)  # [N, C, positions]
        if module.mode == 'concatenation':
            weights = module.concatenation(queries[..., None], keys[:, :, None])
        else:
            weights = getattr(module, module.mode)(queries.mT, keys)
        return (weights @ values.flatten(2).mT).mT.unflatten(2, grid)

    # The gaussian mode has no embeddings, and a `phi` only to subsample.
    queries = module.theta(x) if hasattr(module, 'theta') else x
    keys = module.phi(x) if hasattr(module, 'phi') else x
    return x + module.conv_out(by_length(attend, queries, keys, module.g(x)))


@register_rule(NL3DWrapper)
def frames_as_volume(module: NL3DWrapper, x: PackedTensor) -> Tensor:
    return frames_first(module.non_local_block(as_volume(module.block(x))))
