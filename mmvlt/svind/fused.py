"""What our own layers share, on any device."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def channels_last(x: Tensor) -> Tensor:
    layout = torch.channels_last if x.ndim == 4 else torch.channels_last_3d
    return x.contiguous(memory_format=layout)


def differentiable_gradients(
    function: Callable[..., Tensor], inputs: Sequence[Tensor], grad: Tensor
) -> list[Tensor | None]:
    """For ``create_graph=True``, under which autograd must see every operation."""
    with torch._C.DisableTorchFunctionSubclass():
        wanted = [x for x in inputs if x.requires_grad]
        if not wanted:
            return [None] * len(inputs)
        found = iter(
            torch.autograd.grad(function(*inputs), wanted, grad, create_graph=True)
        )
        return [next(found) if x.requires_grad else None for x in inputs]
