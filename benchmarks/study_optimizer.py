"""The study's optimizer, which needs about half of AdamW's steps."""

import torch
from mmaction.registry import OPTIMIZERS


@OPTIMIZERS.register_module()
class KernelMuon(torch.optim.AdamW):
    """Muon (Jordan et al., 2024) for convolutions, and AdamW for the other parameters.

    Torch's Muon takes matrices only. As there, a step has the size of AdamW's.
    """

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for kernel in group['params']:
                if kernel.ndim < 3:
                    continue
                # AdamW passes over a parameter with no gradient.
                grad, kernel.grad = kernel.grad.flatten(1), None
                state = self.state[kernel]
                if not state:  # AdamW loads no state that lacks a step.
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(grad))
                momentum = state['momentum'].lerp_(grad, 0.1)
                left, _, right = torch.linalg.svd(grad.lerp(momentum, 0.9), False)
                size = 0.2 * max(grad.shape) ** 0.5 * group['lr']
                kernel.mul_(1 - group['lr'] * group['weight_decay'])
                kernel.sub_((left @ right).view_as(kernel), alpha=size)
        super().step()
