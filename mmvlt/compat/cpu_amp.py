"""``--amp`` is refused on a CPU, and stock heads call ``.numpy()`` on bfloat16.

Unnecessary with an mmengine after 0.10.7 whose ``AmpOptimWrapper`` accepts a CPU, and
an MMAction2 after 1.2.0 that scores in float32.
"""

import warnings
from functools import partial, wraps
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.optim import AmpOptimWrapper, OptimWrapper
from mmengine.optim.optimizer import amp_optimizer_wrapper


def has_bfloat16() -> bool:
    return torch.ops.mkldnn._is_mkldnn_bf16_supported()


def mend() -> None:
    from mmaction.models import BaseHead

    stock_loss = BaseHead.loss_by_feat

    @wraps(stock_loss)
    def loss_by_feat(self: BaseHead, cls_scores: Any, data_samples: list) -> dict:
        if cls_scores.dtype == torch.bfloat16:
            cls_scores = cls_scores.float()
        return stock_loss(self, cls_scores, data_samples)

    BaseHead.loss_by_feat = loss_by_feat
    if get_device() == 'cpu':
        # A CPU casts to bfloat16, which has float32's range and needs no loss scale.
        vars(amp_optimizer_wrapper).update(
            is_cuda_available=lambda: True,
            GradScaler=partial(torch.amp.GradScaler, 'cpu', enabled=False),
        )
        mixed = AmpOptimWrapper.optim_context

        @wraps(mixed)
        def optim_context(self: AmpOptimWrapper, model: Any) -> Any:
            if has_bfloat16():
                return mixed(self, model)
            # Torch would emulate it, several times slower than float32.
            warnings.warn(
                'This CPU has no bfloat16, so --amp uses float32.', stacklevel=1
            )
            return OptimWrapper.optim_context(self, model)

        AmpOptimWrapper.optim_context = optim_context  # type: ignore[method-assign]
