"""FFN (Zhang et al., CVPR 2023), as the VLT paper compares with it."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from ...datasets.transforms.sampling import frame_counts
from ...svind import SVIndBackbone, Timeline
from ..weights.matching import misfits, require_fit
from .vlt_recognizer import VLTRecognizer


class Alteration(nn.Module):
    """FFN's weight alteration: ``net(x + φ x)``, with one φ for each channel."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        channels = net.in_channels
        kind = nn.Conv3d if isinstance(net, nn.Conv3d) else nn.Conv2d
        self.phi = kind(channels, channels, 1, groups=channels, bias=False)
        nn.init.normal_(self.phi.weight, std=(2 / channels) ** 0.5)
        self.altered = net

    def forward(self, x: Tensor) -> Tensor:
        return self.altered(x * (1 + self.phi.weight.transpose(0, 1)).to(x.dtype))


def _first_convolutions(network: nn.Module) -> Iterator[str]:
    """In each residual block, the name of the convolution after any temporal layer."""
    for name, block in network.named_modules():
        if all(hasattr(block, part) for part in ('conv1', 'conv2', 'downsample')):
            convolutions = [
                inner
                for inner, layer in block.conv1.named_modules()  # type: ignore[union-attr]
                if isinstance(layer, nn.Conv2d | nn.Conv3d) and 'temporal' not in inner
            ]
            yield '.'.join(filter(None, (name, 'conv1', convolutions[0])))


def _stock_key(key: str) -> str:
    """A branch's key as the recognizer's own."""
    return key.partition('.')[2].replace('.altered.', '.')


def _replace(network: nn.Module, name: str, layer: nn.Module) -> None:
    parent, _, child = name.rpartition('.')
    setattr(network.get_submodule(parent), child, layer)


def _branch(network: SVIndBackbone, own_norms: bool) -> SVIndBackbone:
    """A copy that shares every weight but its alterations and, if asked, batch norms."""
    shared: dict[int, Any] = {}
    for module in network.modules():
        if not (own_norms and isinstance(module, _BatchNorm)):
            own = [*module.parameters(recurse=False), *module.buffers(recurse=False)]
            # The layer itself where possible: TSM's optimizer lists layers, not weights.
            is_leaf = bool(own) and not module._modules
            shared.update({id(each): each for each in ([module] if is_leaf else own)})
    branch = copy.deepcopy(network, shared)
    for name in list(_first_convolutions(branch)):
        _replace(branch, name, Alteration(branch.get_submodule(name)))
    return branch


@MODELS.register_module()
class FFNRecognizer(VLTRecognizer):
    """Frame Flexible Network: a branch for each of a few lengths, taught by the longest.

    Branches share all but their batch norms and weight alterations. A test takes the
    branch with the nearest length, and the longer of two. The pipeline samples one clip
    of each length; an optimizer with a ``paramwise_cfg`` needs ``bypass_duplicate``.

    Args:
        branch_frames: The lengths.
    """

    def __init__(
        self, *args: Any, branch_frames: Sequence[int] = (4, 8, 16), **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.branch_frames = frame_counts(branch_frames, 'branch_frames')
        # The longest uses the backbone's own batch norms.
        self.branches: Any = nn.ModuleList(
            _branch(self.svind, count != self.branch_frames[-1])
            for count in self.branch_frames
        )
        self.train()

    def init_weights(self) -> None:
        if not self.is_init:
            super().init_weights()
            weights = self.state_dict()
            for key, tensor in self.branches.state_dict().items():
                tensor.copy_(weights.get(_stock_key(key), tensor))

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        """From a checkpoint with no branches, each starts as the backbone."""
        super()._load_from_state_dict(state_dict, prefix, *args)
        start = f'{prefix}branches.'
        own = self.branches.state_dict(prefix=start)
        if given := {k: v for k, v in state_dict.items() if k.startswith(start)}:
            require_fit(misfits(own, given), 'The checkpoint has other branches')
            return
        for key, tensor in own.items():
            stock = prefix + _stock_key(key.removeprefix(start))
            state_dict[key] = state_dict.get(stock, torch.zeros_like(tensor))

    def network_for(self, length: int) -> SVIndBackbone:
        distances = [(abs(n - length), -n) for n in self.branch_frames]
        return self.branches[distances.index(min(distances))]

    @torch.no_grad()
    def plain_network(self, length: int) -> SVIndBackbone:
        """The branch, with each alteration folded into its convolution."""
        branch = copy.deepcopy(self.network_for(length))
        for name, layer in list(branch.named_modules()):
            if isinstance(layer, Alteration):
                conv = layer.altered
                by_group = conv.weight.unflatten(0, (conv.groups, -1))
                by_group *= (
                    1 + layer.phi.weight.unflatten(0, (conv.groups, 1, -1))[:, :, :, 0]
                )
                _replace(branch, name, conv)
        return branch

    def _by_branch(
        self, frames: Tensor, lengths: Sequence[int]
    ) -> Iterator[tuple[list[int], Tensor, list[int]]]:
        """Each used branch's subvideos, their frames and lengths; longest first."""
        timeline = Timeline(lengths, frames.device)
        for branch in reversed(self.branches):
            if own := [
                i for i, n in enumerate(lengths) if self.network_for(n) is branch
            ]:
                yield own, timeline.select(frames, own), [lengths[i] for i in own]

    def logits(self, frames: Tensor, lengths: Sequence[int]) -> Tensor:
        passes = list(self._by_branch(frames, lengths))
        logits = torch.cat([VLTRecognizer.logits(self, *each[1:]) for each in passes])
        order = [i for each in passes for i in each[0]]
        return logits[sorted(range(len(order)), key=order.__getitem__)]

    def loss(  # type: ignore[override]
        self, inputs: Tensor, data_samples: list[ActionDataSample], lengths: list[int]
    ) -> dict[str, Tensor]:
        if lengths != self.branch_frames * len(data_samples):
            raise ValueError(f'FFN needs SampleSubvideos(frames={self.branch_frames}).')
        longest, *others = (each[1:] for each in self._by_branch(inputs, lengths))
        losses, teacher = self.supervised(longest[0], data_samples, longest[1])
        return losses | self.distilled((self.logits(*each) for each in others), teacher)
