"""Copies of a network to experiment on."""

import copy
from collections.abc import Callable

from torch import Tensor, nn


def copy_with[M: nn.Module](network: M, convert: Callable[[Tensor], Tensor]) -> M:
    """A deep copy whose weights and buffers are ``convert`` of the originals."""
    memo: dict[int, object] = {
        id(buffer): convert(buffer.detach()) for buffer in network.buffers()
    }
    for parameter in network.parameters():
        memo[id(parameter)] = nn.Parameter(convert(parameter.detach()), False)
    for module in network.modules():
        # The user's hooks must not fire, and may hold things that cannot be copied.
        for hooks in (module._forward_hooks, module._backward_hooks):
            memo[id(hooks)] = type(hooks)()
    twin = copy.deepcopy(network, memo)
    for module in twin.modules():
        # A closure, as activation checkpointing leaves here, would run the original.
        if hasattr(vars(module).get('forward'), '__wrapped__'):
            module.forward = copy.deepcopy(module.forward.__wrapped__, memo)  # type: ignore[attr-defined]
    return twin
