"""A backbone's training pass as CUDA graphs, which the host issues in one call each.

Layer by layer, the host is slower than the GPU for all but large float32 models. Without a
stride in time, a split only changes the values of two small tensors, so one recording
serves every split.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules import module as torch_modules

from ..backbone import RuledForward, SVIndBackbone
from ..copies import copy_with
from ..layers import is_hooked
from ..packed import PackedTensor, claim, pack, unpack
from ..timeline import Timeline
from . import at_any_size

# The steps alike that come first. Recording would slow a run whose shapes change sooner.
PATIENCE = 24
# Whose layers do nothing in Python that a replay would miss.
_TRUSTED = ('torch.nn.', 'mmengine.', 'mmcv.', 'mmaction.', 'mmvlt.')


class WatchedTimeline(Timeline):
    """A timeline that notes if anything but its tensors tells a pass about the split."""

    is_even = False

    def __init__(self, timeline: Timeline) -> None:
        self._hidden, self._pooled = timeline, timeline.pooled
        self.device, self.total = timeline.device, timeline.total
        self.owners, self.sizes = timeline.owners.clone(), timeline.sizes.clone()
        self.was_read = False

    def __getattr__(self, name: str) -> Any:
        self.was_read = True
        return getattr(self._hidden, name)

    def __len__(self) -> int:
        return len(self._hidden)

    @property
    def pooled(self) -> Timeline:
        return self._pooled

    def follow(self, timeline: Timeline) -> None:
        """Take on another split of as many frames into as many subvideos."""
        self.owners.copy_(timeline.owners)
        self.sizes.copy_(timeline.sizes)


def _is_recordable(layer: Any) -> bool:
    own_forward = vars(layer).get('forward')
    return (
        type(layer).__module__.startswith(_TRUSTED)
        and (own_forward is None or type(own_forward) is RuledForward)
        and not is_hooked(layer)
        and not vars(layer).get('with_cp')
        and vars(layer).get('momentum', 0) is not None  # That reads a count back.
    )


def setting_of(network: SVIndBackbone, frames: PackedTensor) -> list | None:
    """All that a recording of this pass depends on, or ``None`` if it can have none."""
    if (
        frames.requires_grad
        or not torch.is_grad_enabled()
        or network.neck is not None
        or torch_modules._has_any_global_hook()
    ):
        return None
    cast = torch.is_autocast_enabled('cuda') and torch.get_autocast_dtype('cuda')
    setting = [frames.shape, frames.dtype, len(frames.timeline), cast]
    for layer in network.modules():
        if not _is_recordable(layer):
            return None
        setting.append(layer)
        setting += [x for x in vars(layer).values() if type(x) in (bool, int, float)]
        for x in (*layer._parameters.values(), *layer._buffers.values()):
            setting += () if x is None else (x.data_ptr(), x.requires_grad)
    return setting


class _Recording:
    """A forward and a backward graph, and the tensors that they read and write."""

    def __init__(
        self, network: SVIndBackbone, frames: Tensor, timeline: WatchedTimeline
    ) -> None:
        self.frames, self.timeline = frames.clone(), timeline
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        # The same memory under new leaves: autograd ties the old ones to their stream.
        self._twin = twin = copy_with(network, lambda tensor: tensor)
        pairs = zip(network.parameters(), twin.parameters(), strict=True)
        trained = {
            own: alias.requires_grad_() for own, alias in pairs if own.requires_grad
        }
        self.parameters = list(trained)
        mode: Any = dict(
            stream=torch.cuda.Stream(frames.device),
            capture_error_mode='thread_local',  # A loader's thread pins memory meanwhile.
        )
        with torch.cuda.graph(self.forward, **mode):
            features = unpack(twin.run(pack(self.frames, timeline))[0])
        self.features, self.grad = features.detach(), torch.empty_like(features)
        with (
            torch.autocast('cuda', enabled=False),
            torch.cuda.graph(self.backward, self.forward.pool(), **mode),
        ):
            self.gradients = torch.autograd.grad(
                features, list(trained.values()), self.grad, allow_unused=True
            )

    def play(self, frames: PackedTensor) -> PackedTensor:
        self.frames.copy_(unpack(frames))
        self.timeline.follow(frames.timeline)
        return claim(_Replayed.apply(self, *self.parameters), frames.timeline)


class _Replayed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, recording: _Recording, *parameters: nn.Parameter) -> Tensor:
        ctx.recording = recording
        recording.forward.replay()
        return recording.features.detach()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple:
        recording, ctx.recording = ctx.recording, None
        if recording is None or torch.is_grad_enabled():
            raise RuntimeError(
                'A replayed step has one plain backward pass. For another, or for '
                'create_graph=True, set model.cuda_graphs=False.'
            )
        recording.grad.copy_(grads[0])
        recording.backward.replay()
        return None, *recording.gradients  # Autograd copies those that are held.


class Replay:
    """Runs a network's passes, and records a training step's pass once it repeats.

    A recording holds a step's activations. So any other pass, such as a validation or an
    epoch's short last batch, frees it first.
    """

    def __init__(self) -> None:
        self._is_futile = self._starts_step = False
        self._until_step_ends = ExitStack()
        self._restart(None)

    def _restart(self, setting: list | None) -> None:
        self._setting, self._alike = setting, 0
        self._rehearsed: WatchedTimeline | None = None
        self.recording: _Recording | None = None

    def __reduce__(self) -> tuple:
        return Replay, ()  # A copy of the model makes its own recording.

    @contextmanager
    def step(self) -> Iterator[None]:
        """A training step, with its backward pass."""
        self._starts_step = not self._is_futile
        with self._until_step_ends:
            self._until_step_ends.callback(setattr, self, '_starts_step', False)
            yield

    def run(
        self, network: SVIndBackbone, frames: PackedTensor, samples: list | None
    ) -> tuple[Any, dict]:
        """``network.run(frames, samples)``."""
        setting = setting_of(network, frames) if self._starts_step else None
        self._starts_step = False
        if setting is None or setting != self._setting:
            self._restart(setting)
        self._alike += 1
        if self._alike <= PATIENCE:
            return network.run(frames, samples)
        if self._rehearsed is None:
            return self._rehearse(network, frames), {}
        if self.recording is None and not self._rehearsed.was_read:
            # While it records, torch cannot free memory to make room.
            with suppress(torch.OutOfMemoryError), at_any_size():
                self.recording = _Recording(network, unpack(frames), self._rehearsed)
        if self.recording is None:
            self._is_futile = True
            return network.run(frames, samples)
        return self.recording.play(frames), {}

    def _rehearse(self, network: SVIndBackbone, frames: PackedTensor) -> Any:
        """Compile the kernels, and find out whether one recording would do."""
        # Launches will cost nothing, and torch's own operations would read the split.
        self._until_step_ends.enter_context(at_any_size())
        self._rehearsed = watched = WatchedTimeline(frames.timeline)
        features, _ = network.run(pack(frames, watched))
        if getattr(features, 'timeline', None) is watched and features.requires_grad:
            return pack(features, frames.timeline)
        self._is_futile = True
        return features
