"""The wrapper that runs a stock backbone on a timeline."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from .counts import require_counts
from .packed import PackedTensor, as_volume, pack, time_axis
from .probe import probe
from .registry import module_rule
from .retime import altered, built_for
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
    """Run a stock backbone and neck on packed subvideos, none of which sees another.

    They keep their modules, types and parameters, and still run as before when they
    are called directly. Subvideos in order of length run fastest.

    Args:
        backbone: The stock module, or its config.
        neck: Likewise, or ``None``.
        format_shape: What the backbone takes: frames, ``'NCHW'``, or clips,
            ``'NCTHW'``.
        extract: ``extract(backbone, x)`` stands in for ``backbone(x)``.
    """

    def __init__(
        self,
        backbone: nn.Module | dict,
        neck: nn.Module | dict | None = None,
        *,
        format_shape: str = 'NCHW',
        extract: Callable[[nn.Module, Tensor], Any] | None = None,
    ) -> None:
        if format_shape not in ('NCHW', 'NCTHW'):
            raise ValueError(
                f"format_shape is 'NCHW' or 'NCTHW', not {format_shape!r}."
            )
        super().__init__()
        self.backbone: nn.Module = (
            MODELS.build(backbone) if isinstance(backbone, dict) else backbone
        )
        self.neck = MODELS.build(neck) if isinstance(neck, dict) else neck
        self.format_shape = format_shape
        self.extract = extract
        for module in self.modules():
            if module_rule(module) is not None:
                module.forward = _RuledForward(module)
        self.checked_lengths: set[int] = set()
        # Whether it was in training mode, and whether the lengths differed.
        self._probes: set[tuple[bool, bool]] = set()

    def forward(self, frames: Tensor, lengths: Sequence[int]) -> Any:
        """Map ``[frames, C, H, W]`` to features that carry their timeline."""
        self.check(frames, lengths)
        return self.run(pack(frames, Timeline(lengths, frames.device)))[0]

    def check(self, frames: Tensor, lengths: Sequence[int]) -> None:
        """Refuse lengths that the network cannot take, and a network that leaks."""
        if len(frames) != Timeline(lengths, frames.device).total:
            raise ValueError(f'{len(frames)} frames do not fit the lengths {lengths}.')
        require_counts(self, lengths, frames.shape[1:])
        shortest = sorted(set(lengths))[:2]
        # The runner sets the mode on the backbone, which is no child of its model.
        case = (self.backbone.training, len(shortest) > 1)
        if len(lengths) > 1 and not any(
            done[0] >= case[0] and done[1] >= case[1] for done in self._probes
        ):
            probe(self, [shortest[0], shortest[-1]], frames.shape[1:])
            self._probes.add(case)

    def run(self, frames: Tensor, data_samples: list | None = None) -> tuple[Any, dict]:
        """Features and the neck's losses, with no checks.

        ``frames`` is packed, or one plain clip. The neck needs a data sample for each
        subvideo to give losses.
        """
        if isinstance(frames, PackedTensor):
            frames = frames.contiguous(memory_format=torch.channels_last)
        if self.format_shape == 'NCTHW':
            frames = as_volume(frames)
        if not isinstance(frames, PackedTensor):
            frames = frames.contiguous()
        x = (
            self.extract(self.backbone, frames)
            if self.extract
            else self.backbone(frames)
        )
        if self.neck is None:
            return x, {}
        levels = [level if time_axis(level) else as_volume(level) for level in x]
        return self.neck(levels, data_samples=data_samples)

    def run_alone(self, clip: Tensor) -> Any:
        """Run one clip through the stock code, as if built for its length."""
        twin = altered(self, backbone=built_for(self.backbone, len(clip)))
        return twin.run(clip)[0]
