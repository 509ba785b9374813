"""The consistency loss (equations 4 to 6 of the VLT paper)."""

import torch
import torch.nn.functional as F
from mmaction.models import BaseWeightedLoss
from mmaction.registry import MODELS
from torch import Tensor


@MODELS.register_module()
class ConsistencyLoss(BaseWeightedLoss):
    """Draw together the two subvideos of a video, and the videos of a class.

    Call it with the projections of the first and of the second subvideos, each
    ``[B, C]``, and the labels: ``[B]`` class indices or ``[B, classes]`` soft labels.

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
            first, second = (F.normalize(z.to(dtype), dim=1) for z in (first, second))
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
