"""Compare a packed pass with separate ones, since rules cannot see every leak."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from .copies import copy_with
from .counts import SHAPE_ERRORS, working_counts
from .errors import FrameMixingError
from .packed import PackedTensor, pack, time_axis
from .registry import Rule, watching_rules
from .rules import fusion, layout
from .timeline import Timeline
from .trace import Trace, tracing

if TYPE_CHECKING:
    from .backbone import SVIndBackbone

TOLERANCE = 1e-9
_SMALL_SIDE = 32
_FAINT = 1e-3
_ADVICE = """If it holds no batch norm, these lines, imported before the model is built, \
run it on each subvideo alone:

    from mmvlt import each_clip, register_rule

    @register_rule({cls})
    def rule(module, x):
        return each_clip(module, x)

Otherwise move the operation that mixes frames into a module of its own, and give that \
the rule."""


class ProbeReport(NamedTuple):
    error: float
    rules: dict[str, str]  # From each temporal layer's dotted name to its rule's.


@torch.no_grad()
def probe(
    wrapper: SVIndBackbone, lengths: Sequence[int], frame_shape: Sequence[int]
) -> ProbeReport:
    """Compare in float64, and refuse a network that leaks, naming the module.

    It works on a copy, so weights, statistics and random state stay as they are.
    """
    device = next((p.device for p in wrapper.parameters()), torch.device('cpu'))
    if device.type == 'mps':  # It has no float64.
        device = torch.device('cpu')
    with (
        torch.random.fork_rng([device] if device.type == 'cuda' else []),
        torch.autocast(device.type, enabled=False),
    ):
        torch.default_generator.manual_seed(0)
        double = _revealing_copy(wrapper, device)
        clips = _small_clips(double, lengths, frame_shape, device)
        alone = [_traced(double, double.run_alone, clip) for clip in clips]
        report = _compare(double, clips, alone)
        if wrapper.backbone.training:
            _compare_in_training(wrapper, double, clips)
    return report


def _revealing_copy(wrapper: SVIndBackbone, device: torch.device) -> SVIndBackbone:
    """A float64 copy in which every branch carries a signal of ordinary size."""

    def widen(tensor: Tensor) -> Tensor:
        dtype = torch.float64 if tensor.is_floating_point() else tensor.dtype
        return tensor.to(device, dtype, copy=True)

    double = copy_with(wrapper, widen).eval()
    for parameter in double.parameters():
        # A branch that starts at or near zero would hide its leak.
        if parameter.numel() and parameter.abs().max() < _FAINT:
            parameter.copy_(torch.randn(parameter.shape) / 10)
    calibrated: set[int] = set()

    def calibrate(norm: Any, args: tuple) -> None:
        # Untrained statistics let values grow until they overflow.
        if norm.running_var is not None and id(norm.running_var) not in calibrated:
            calibrated.add(id(norm.running_var))
            norm.running_mean.zero_()
            norm.running_var.fill_(args[0].square().mean())

    for norm in double.modules():
        if isinstance(norm, _BatchNorm):
            norm.register_forward_pre_hook(calibrate)
    return double


def _small_clips(
    double: SVIndBackbone,
    lengths: Sequence[int],
    frame_shape: Sequence[int],
    device: torch.device,
) -> list[Tensor]:
    """Small frames, or if the network is tied to its size, few of them."""
    shape: Sequence[int] = (frame_shape[0], _SMALL_SIDE, _SMALL_SIDE)
    if len(working_counts(double, lengths, shape)) < len(lengths):
        shape = frame_shape
        fewest = working_counts(double, range(2, 4), shape)
        lengths = fewest if len(fewest) == 2 else lengths
    return [torch.randn(n, *shape).to(device, torch.float64) for n in lengths]


def _traced(network: nn.Module, run: Callable, frames: Tensor) -> Trace:
    with tracing(network) as trace:
        trace.record('', 'out', run(frames))
    return trace


def _packed(clips: Sequence[Tensor]) -> PackedTensor:
    return pack(torch.cat(list(clips)), Timeline(map(len, clips), clips[0].device))


def _error(actual: Tensor, expected: Tensor) -> float:
    return float((actual - expected).norm() / expected.norm().clamp(min=1e-300))


def _compare(
    double: SVIndBackbone, clips: list[Tensor], alone: list[Trace]
) -> ProbeReport:
    rules: dict[str, str] = {}

    def note(rule: Rule) -> None:
        if rule.__module__ not in (fusion.__name__, layout.__name__):
            rules[trace.stack[-1]] = rule.__name__

    with tracing(double) as trace, watching_rules(note):
        try:
            trace.record('', 'out', double.run(_packed(clips))[0])
        except SHAPE_ERRORS as failure:
            _refuse(double, trace.stack[-1], f'cannot run packed ({failure})')

    errors: dict[tuple, float] = {}
    for key, event in trace.events.items():
        parts = [each.events[key].tensor for each in alone if key in each.events]
        if len(parts) == len(alone) and (event.timeline or not key[0]):
            errors[key] = _error_if_joined(event.tensor, parts)
    final = torch.tensor([e for key, e in errors.items() if not key[0]] or [torch.inf])
    worst = float(final.max())  # Unlike Python's max, it never passes over a NaN.
    if not worst < TOLERANCE:
        # Within a module time may lie on any axis, so other shapes prove nothing.
        wrong = [key for key, error in errors.items() if TOLERANCE <= error < torch.inf]
        reshaped = [key for key, error in errors.items() if not error < TOLERANCE]
        maker = trace.events[(wrong or reshaped)[0]].maker
        _refuse(
            double, maker, f'mixes frames of different subvideos (error {worst:.1e})'
        )
    return ProbeReport(worst, rules)


def _error_if_joined(actual: Tensor, parts: list[Tensor]) -> float:
    """The error against the parts end to end; infinite if they have no such shape."""
    try:
        expected = torch.cat(parts, time_axis(parts[0]))
    except RuntimeError:
        return torch.inf
    if expected.shape != actual.shape:
        return torch.inf
    return _error(actual.double(), expected.double())


def _compare_in_training(
    wrapper: SVIndBackbone, double: SVIndBackbone, clips: list[Tensor]
) -> None:
    """With the same random draws, a subvideo must not notice a change of neighbour."""
    for original, twin in zip(wrapper.modules(), double.modules(), strict=True):
        twin.training = original.training and not isinstance(twin, _BatchNorm)
    device = clips[0].device
    traces = []
    for neighbours in (clips[1:], [-clip for clip in clips[1:]]):
        with torch.random.fork_rng([device] if device.type == 'cuda' else []):
            frames = _packed([clips[0], *neighbours])
            traces.append(_traced(double, lambda x: double.run(x)[0], frames))
    leaks = [
        key
        for key, event in traces[0].events.items()
        if (first := event.first_subvideo()) is not None
        and (again := traces[1].events[key].first_subvideo()) is not None
        and not _error(first, again) < TOLERANCE
    ]
    if any(not key[0] for key in leaks):
        maker = traces[0].events[leaks[0]].maker
        _refuse(double, maker, 'mixes frames of different subvideos in training mode')


def _refuse(network: nn.Module, name: str, fault: str) -> NoReturn:
    cls = type(network.get_submodule(name)).__name__
    raise FrameMixingError(f'{name} ({cls}) {fault}.\n{_ADVICE.format(cls=cls)}')
