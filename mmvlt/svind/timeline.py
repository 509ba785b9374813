"""Where the subvideos lie in a run of frames."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any

import torch
from torch import Tensor

from .errors import FrameCountError


def overlap(offset: int) -> tuple[slice, slice]:
    """The frames ``t`` and ``t + offset``, where both are on the timeline."""
    if offset < 0:
        return slice(-offset, None), slice(offset)
    return slice(-offset or None), slice(offset, None)


class Timeline:
    """The lengths of subvideos that lie end to end.

    Index tensors are built from the Python lengths on first use and kept, so layers
    share them and nothing is read back from the device.
    """

    def __init__(
        self,
        lengths: Iterable[int],
        device: torch.device | str,
        sampled: tuple[int, ...] | None = None,
    ) -> None:
        self.lengths = tuple(int(length) for length in lengths)
        self.sampled = sampled or self.lengths  # Before any layer changed them.
        if min(self.lengths, default=0) < 1:
            raise FrameCountError(
                f'Every subvideo needs a frame, but the lengths are {self.lengths}.'
            )
        self.device = device
        *self.starts, self.total = accumulate(self.lengths, initial=0)
        self._kept: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        return f'Timeline({self.lengths})'

    def keep[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """Return ``build()``, computed once for this timeline and key."""
        if key not in self._kept:
            self._kept[key] = build()
        return self._kept[key]

    def with_lengths(self, lengths: Iterable[int]) -> Timeline:
        """The same subvideos after a layer has changed their lengths."""
        new = tuple(lengths)
        if new == self.lengths:
            return self
        return self.keep(new, lambda: Timeline(new, self.device, self.sampled))

    def index(self, positions: Iterable[int]) -> Tensor:
        """Positions as a tensor on the timeline's device."""
        on_host = torch.tensor(list(positions), dtype=torch.long)
        return on_host.to(self.device, non_blocking=True)

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        """How many subvideos, and how long, in each run of equal neighbours."""
        return [(len(list(run)), length) for length, run in groupby(self.lengths)]

    @property
    def pooled(self) -> Timeline:
        """The same subvideos with one step each."""
        return self.with_lengths([1] * len(self))

    @property
    def spans(self) -> list[range]:
        """Each subvideo's frames."""
        pairs = zip(self.starts, self.lengths, strict=True)
        return [range(start, start + length) for start, length in pairs]

    def _of_each(self, start: int | None, stop: int | None, step: int = 1) -> Tensor:
        """That slice of each subvideo."""
        return self.keep(
            ('slice', start, stop, step),
            lambda: self.index(i for span in self.spans for i in span[start:stop:step]),
        )

    def ends(self, offset: int) -> Tensor:
        """The frames from which ``offset`` leads out of their subvideo."""
        return self._of_each(-offset, None) if offset > 0 else self._of_each(0, -offset)

    def copy_neighbours(self, frames: Tensor, offset: int, out: Tensor) -> None:
        """Set ``out[t]`` to ``frames[t + offset]``, or to 0 outside the subvideo."""
        here, there = overlap(offset)
        out[here] = frames[there]
        out.index_fill_(0, self.ends(offset), 0)

    def every(self, step: int, frames: Tensor) -> Tensor:
        """Take a stride along the first axis, afresh in each subvideo."""
        if step == 1:
            return frames
        return frames.index_select(0, self._of_each(0, None, step))

    def strided(self, step: int) -> Timeline:
        """The timeline of what ``every`` returns."""
        return self.with_lengths(-(-length // step) for length in self.lengths)

    @cached_property
    def owners(self) -> Tensor:
        """The subvideo that each frame belongs to."""
        return self.index(i for i, n in enumerate(self.lengths) for _ in range(n))

    def select(self, frames: Tensor, subvideos: Iterable[int]) -> Tensor:
        """These subvideos of ``[frames, C, H, W]``, end to end and channels-last."""
        spans = self.spans
        index = self.index(frame for i in subvideos for frame in spans[i])
        return frames.movedim(1, -1).index_select(0, index).movedim(-1, 1)

    def mean(self, per_frame: Tensor) -> Tensor:
        """Average ``[frames, C]`` to ``[subvideos, C]``."""
        # Sums of half-precision values lose too much.
        wide = per_frame.to(torch.promote_types(per_frame.dtype, torch.float32))
        sums = wide.new_zeros(len(self), wide.shape[1]).index_add(0, self.owners, wide)
        lengths = self.keep('lengths', lambda: self.index(self.lengths))
        return sums / lengths[:, None]
