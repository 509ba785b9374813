"""The loss by which a long clip teaches a shorter one."""

import torch.nn.functional as F
from torch import Tensor


def distillation(student: Tensor, teacher: Tensor) -> Tensor:
    """KL(teacher ‖ student) of logits, per video. The teacher gets no gradient."""
    learnt, taught = (x.float().log_softmax(1) for x in (student, teacher.detach()))
    return F.kl_div(learnt, taught, reduction='batchmean', log_target=True)
