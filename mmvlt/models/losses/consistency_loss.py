"""The consistency loss (equations 4 to 6 of the VLT paper)."""

import torch
import torch.nn.functional as F
from mmaction.models import BaseWeightedLoss
from mmaction.registry import MODELS
from mmengine import dist
from torch import Tensor


def _from_all_ranks(own: Tensor) -> Tensor:
    """The rows of every rank, so that the loss does not depend on how they are spread.

    Each rank then has the whole loss, and the whole gradient of its own rows. DDP
    averages over ranks where this needs a sum, so that gradient is scaled up.
    """
    ranks = dist.get_world_size()
    if ranks == 1:
        return own
    parts = dist.all_gather(own.detach().contiguous())
    if own.requires_grad:
        parts[dist.get_rank()] = own.detach() + ranks * (own - own.detach())
    return torch.cat(parts)


@MODELS.register_module()
class ConsistencyLoss(BaseWeightedLoss):
    """Draw together the two subvideos of a video, and the videos of a class.

    Call it with the projections of the first and of the second subvideos, each
    ``[B, C]``, and the labels: ``[B]`` class indices or ``[B, classes]`` soft labels.
    In distributed training it spans the batches of all ranks, which must be of one size.

    Args:
        loss_weight: The paper's α.
        temperature: The paper's τ.
    """

    def __init__(self, loss_weight: float = 1.0, temperature: float = 0.05) -> None:
        if temperature <= 0:
            raise ValueError(f'temperature must be above 0, not {temperature}.')
        super().__init__(loss_weight=loss_weight)
        self.temperature = temperature

    def _forward(self, first: Tensor, second: Tensor, labels: Tensor) -> Tensor:
        # Dividing by τ magnifies rounding, so half precision is not used here.
        dtype = torch.promote_types(first.dtype, torch.float32)
        with torch.autocast(first.device.type, enabled=False):
            first, second = (
                _from_all_ranks(F.normalize(z.to(dtype), dim=1))
                for z in (first, second)
            )
            labels = _from_all_ranks(labels if labels.ndim == 1 else labels.to(dtype))
            logits = first @ second.T / self.temperature  # [B, B]
            if labels.ndim == 1:
                kinship = (labels[:, None] == labels).to(dtype)
            else:
                kinship = labels.to(dtype) @ labels.to(dtype).T
            # Symmetric, so one target serves both directions. A video with no label
            # has an all-zero row and adds nothing.
            target = F.normalize(kinship, p=1, dim=1)
            return (
                F.cross_entropy(logits, target) + F.cross_entropy(logits.T, target)
            ) / 2
