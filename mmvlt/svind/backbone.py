"""The wrapper that runs a stock backbone on a timeline."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from .packed import PackedTensor, pack
from .probe import probe
from .registry import module_rule
from .timeline import Timeline


class _RuledForward:
    """A module's ``forward``: its rule for packed input, its own code otherwise.

    An object and not a closure, so that copies and pickles of the model get their own.
    """

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        rule = module_rule(self.module)
        if rule is not None and args and isinstance(args[0], PackedTensor):
            return rule(self.module, *args, **kwargs)
        return type(self.module).forward(self.module, *args, **kwargs)


@MODELS.register_module()
class SVIndBackbone(nn.Module):
    """Run a stock backbone on packed subvideos, none of which sees another.

    The backbone keeps its modules, types and parameters, and still runs as before when
    it is called directly.

    Args:
        backbone: The stock module, or its config.
    """

    def __init__(self, backbone: nn.Module | dict) -> None:
        super().__init__()
        self.backbone = (
            backbone if isinstance(backbone, nn.Module) else MODELS.build(backbone)
        )
        for module in self.backbone.modules():
            if module_rule(module) is not None:
                module.forward = _RuledForward(module)
        self._probed_lengths: set[int] = set()

    def forward(self, frames: Tensor, lengths: Sequence[int]) -> PackedTensor:
        """Map ``[frames, C, H, W]`` to features that carry their timeline."""
        if len(frames) != Timeline(lengths, frames.device).total:
            raise ValueError(f'{len(frames)} frames do not fit the lengths {lengths}.')
        # Two lengths show that the network is tied to neither.
        if len(self._probed_lengths) < 2 and set(lengths) - self._probed_lengths:
            shortest = sorted(set(lengths))[:2]
            probe(self, [*shortest, shortest[0]], frames)
            self._probed_lengths.update(shortest)
        return self.run_packed(frames, lengths)

    def run_packed(self, frames: Tensor, lengths: Sequence[int]) -> PackedTensor:
        """``forward`` without its checks."""
        frames = frames.contiguous(memory_format=torch.channels_last)
        return self.backbone(pack(frames, Timeline(lengths, frames.device)))

    def run_alone(self, clip: Tensor) -> Tensor:
        """Run one clip through the stock code, as if built for its length."""
        for module in self.modules():
            if hasattr(module, 'num_segments'):
                vars(module).update(num_segments=len(clip))
        return self.backbone(clip)
