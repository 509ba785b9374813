"""The head: pool each subvideo alone, classify it, and tie the pairs together."""

from typing import Any

import torch
import torch.nn.functional as F
from mmaction.models import BaseHead, TPNHead, TSNHead
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine.model import BaseModule
from torch import Tensor, nn

from ...svind import FrameMixingError
from ...svind.registry import module_rule
from .pooling import pooled_features

PAPER_CONSISTENCY = dict(type='ConsistencyLoss', loss_weight=0.4, temperature=0.05)


@MODELS.register_module()
class SeparatedPoolingHead(BaseModule):
    """A stock head that pools each subvideo alone, and the projector.

    The stock head's layers are this module's own, so their keys are the stock keys.

    Args:
        base: The type of the stock head.
        loss_consistency: The loss between a video's two subvideos. With ``None``
            there is no such loss and no projector.
        **kwargs: The stock head's arguments, such as ``num_classes``.
    """

    def __init__(
        self,
        base: str = 'TSMHead',
        loss_consistency: dict | None = PAPER_CONSISTENCY,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        stock: BaseHead = MODELS.build(dict(type=base, **kwargs))
        if module_rule(stock) is None or getattr(stock, 'spatial_type', 'avg') is None:
            raise FrameMixingError(
                f'cls_head ({base}) has no rule that pools subvideos apart. Register one '
                f'with @register_rule({base}): rule(head, features) returns the logits '
                '[subvideos, classes], and mmvlt.svind.mean_features(features) pools.'
            )
        if stock.average_clips is None:
            stock.average_clips = 'score' if stock.multi_class else 'prob'
        self.num_classes: int = stock.num_classes
        self.projector = self.loss_consistency = None
        if loss_consistency is not None:
            # Ahead of the classifier: TSM's optimizer gives the last Linear a 5x rate.
            self.projector = nn.Linear(stock.in_channels, stock.in_channels)
            self.loss_consistency = MODELS.build(
                {**PAPER_CONSISTENCY, **loss_consistency}
            )
        for name, layer in stock.named_children():
            self.add_module(name, layer)
        # One set of layers and weights, so that whatever moves or swaps them finds both.
        stock._modules = self._modules
        self._parameters, self._buffers = stock._parameters, stock._buffers
        self.__dict__['stock'] = stock  # Not a child, which would rename its keys.

    def init_weights(self) -> None:
        # mmengine's record of who initialised what, which only its owner may delete.
        if hasattr(self, '_params_init_info'):
            self.stock._params_init_info = self._params_init_info
        self.stock.init_weights()
        self.stock.__dict__.pop('_params_init_info', None)

    def train(self, mode: bool = True) -> SeparatedPoolingHead:
        self.stock.train(mode)
        return super().train(mode)

    def forward(self, features: Any) -> Tensor:
        """The logits ``[subvideos, classes]`` of packed features."""
        rule: Any = module_rule(self.stock)
        return rule(self.stock, features)

    def loss(
        self,
        logits: Tensor,
        features: Any,
        restore: Tensor,
        data_samples: list[ActionDataSample],
        consistency_scale: float = 1.0,
    ) -> dict[str, Tensor]:
        """Equation 7.

        ``logits`` are in the order of the samples, and ``restore`` indexes ``features``
        in that order.
        ``consistency_scale`` multiplies α.
        """
        labels = torch.stack([sample.gt_label for sample in data_samples])
        if labels.shape[1] == 1:  # Class indices; otherwise [B, classes].
            labels = labels.squeeze(1)
        per_video = len(logits) // len(labels)
        losses = self._classification_loss(
            logits, labels.repeat_interleave(per_video, dim=0)
        )
        if self.projector is not None and self.loss_consistency is not None:
            if per_video != 2:
                raise ValueError(
                    f'The consistency loss needs 2 subvideos of each video, not '
                    f'{per_video}. Use SampleTwiceFrames, or set '
                    'model.cls_head.loss_consistency=None.'
                )
            pooled = pooled_features(self.stock, features).index_select(0, restore)
            projected = self.projector(pooled)
            consistency = self.loss_consistency(projected[::2], projected[1::2], labels)
            losses['loss_consistency'] = consistency_scale * consistency
        return losses

    def _classification_loss(self, logits: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """As the stock head's, which would copy the scores to the host at each step."""
        losses = {}
        smoothing = self.stock.label_smooth_eps
        if labels.ndim == 1:
            for k in self.stock.topk:
                best = logits.topk(min(k, self.num_classes)).indices
                losses[f'top{k}_acc'] = (best == labels[:, None]).any(1).float().mean()
            if smoothing:
                labels = F.one_hot(labels, self.num_classes).to(logits.dtype)
        if smoothing:
            labels = (1 - smoothing) * labels + smoothing / self.num_classes
        loss = self.stock.loss_cls(logits, labels)
        return losses | (loss if isinstance(loss, dict) else {'loss_cls': loss})

    def average_views(self, logits: Tensor) -> Tensor:
        """One score ``[classes]`` from the logits ``[views, classes]`` of a video."""
        if isinstance(self.stock, TSNHead) and not isinstance(self.stock, TPNHead):
            logits = logits.mean(0, keepdim=True)  # Its consensus spans all the views.
        return self.stock.average_clip(logits, num_segs=len(logits))[0]
