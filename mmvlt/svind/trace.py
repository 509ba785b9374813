"""Follow a pass module by module, to name rules and to find where a leak starts."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from torch import Tensor, nn

from .packed import tensors_in, time_axis, unpack
from .timeline import Timeline


class Event(NamedTuple):
    """A tensor on its way into or out of a module."""

    maker: str  # The module whose own code last worked on it.
    tensor: Tensor
    timeline: Timeline | None

    def first_subvideo(self) -> Tensor | None:
        """Its part of the tensor, where time lies on the usual axis."""
        axis, timeline = time_axis(self.tensor), self.timeline
        if timeline is None or self.tensor.shape[axis : axis + 1] != (timeline.total,):
            return None
        return self.tensor.narrow(axis, 0, timeline.lengths[0])


class Trace:
    def __init__(self) -> None:
        # Modules that were entered and not left: after an error, the last one raised.
        self.stack = ['backbone']
        self.events: dict[tuple, Event] = {}
        self._seen: Counter = Counter()

    def record(self, name: str, side: str, value: Any) -> None:
        for tensor in tensors_in(value):
            self._seen[name, side] += 1
            self.events[name, side, self._seen[name, side]] = Event(
                self.stack[-1],
                unpack(tensor).clone(),
                getattr(tensor, 'timeline', None),
            )


@contextmanager
def tracing(network: nn.Module) -> Iterator[Trace]:
    trace = Trace()

    def hooks(name: str) -> tuple[Callable, Callable]:
        def enter(_: nn.Module, args: tuple) -> None:
            trace.record(name, 'in', args)
            trace.stack.append(name)

        def leave(_: nn.Module, args: tuple, output: Any) -> None:
            trace.record(name, 'out', output)
            trace.stack.pop()

        return enter, leave

    with ExitStack() as handles:
        for name, module in network.named_modules():
            enter, leave = hooks(name)
            handles.enter_context(module.register_forward_pre_hook(enter))
            handles.enter_context(module.register_forward_hook(leave))
        yield trace
