"""Cut apart subvideos that went through the backbone as one clip."""

from itertools import accumulate, pairwise
from typing import Any

from ...svind import FrameCountError, pack


def cut_in_proportion(features: Any, lengths: list[int]) -> Any:
    """Give each subvideo its share of the steps that are left of its clip."""
    if isinstance(features, list | tuple):
        return type(features)(cut_in_proportion(each, lengths) for each in features)
    per_clip, shares = len(lengths) // len(features.timeline), []
    for clip, steps in enumerate(features.timeline.lengths):
        own = lengths[clip * per_clip : (clip + 1) * per_clip]
        if steps < per_clip:
            raise FrameCountError(
                f'With isolate=False, {per_clip} subvideos cannot share {steps} step.'
            )
        # Rounded, but with a step left for every subvideo.
        cuts = [
            min(max(round(frames * steps / sum(own)), i), steps - per_clip + i)
            for i, frames in enumerate(accumulate(own, initial=0))
        ]
        shares += [end - start for start, end in pairwise(cuts)]
    return pack(features, features.timeline.with_lengths(shares))
