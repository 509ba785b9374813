"""How many frames each video gets."""

import re
from collections.abc import Callable

from ...datasets.transforms.sampling import frame_counts

# From a video's frames, and its frame rate if it has one.
Chooser = Callable[[int, float | None], int]


def count_chooser(frames: int | str, trained: range) -> Chooser:
    """Read a number, a rate such as ``'2.5/s'``, ``'all'`` or ``'all:64'``."""
    text = str(frames).strip().lower()
    if text.isdecimal():
        (count,) = frame_counts(int(text))
        return lambda total, fps: count
    if match := re.fullmatch(r'all(?::(\d+))?', text):
        (cap,) = frame_counts(int(match[1] or trained[-1]), 'The cap')
        counts = range(min(trained[0], cap), cap + 1, trained.step)
        return lambda total, fps: max(
            (n for n in counts if n <= total), default=counts[0]
        )
    match = re.fullmatch(r'(\d+\.?\d*|\.\d+) ?(?:/s|fps)', text)
    if match is None or not (rate := float(match[1])):
        raise ValueError(
            f'frames is a number, a rate such as 4/s, all, or all:CAP, not {frames!r}.'
        )

    def by_duration(total: int, fps: float | None) -> int:
        if not fps:
            raise ValueError('A rate needs the frame rate of an array: give fps.')
        return min(reversed(trained), key=lambda n: abs(n - rate * total / fps))

    return by_duration
