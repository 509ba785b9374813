"""Choose the frames of each subvideo."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from .stock_sampling import Segments, Windows

MAX_FRAMES = 1024
RANGE_SAMPLERS = ('SampleTwiceFrames', 'SampleLogLengths')


def frame_counts(frames: object, name: str = 'frames') -> list[int]:
    """Check one frame count or several, and return them sorted and distinct."""
    counts = list(frames) if isinstance(frames, list | tuple | range) else [frames]
    valid = [n for n in counts if type(n) is int and 1 <= n <= MAX_FRAMES]
    if not counts or len(valid) < len(counts):
        raise ValueError(
            f'{name} must be whole numbers from 1 to {MAX_FRAMES}, such as [4,8,16], '
            f'not {frames!r}.'
        )
    return sorted(set(valid))


@TRANSFORMS.register_module()
class SampleSubvideos(BaseTransform):
    """Sample a subvideo of each given length, one frame from each equal segment.

    Segments are fractional, so every length spans the whole video. A video shorter than
    a subvideo repeats frames, in time order.

    Required keys: ``total_frames``, ``start_index``.
    Added keys: ``frame_inds``, ``subvideo_lengths``, ``num_clips``, ``clip_len``,
    ``frame_interval``.

    Args:
        frames: One length or several. The test loops set it from ``test_cfg.frames``.
        test_mode: Take each segment's middle frame, as ``SampleFrames`` does, and not a
            random one.
        clips: Subvideos of each length. In test mode they are spaced evenly within the
            segments; 2 is ``SampleFrames``' ``twice_sample``.
        window: The config of a stock dense-clip sampler. Every length then spans the
            same windows, which that sampler places, and not the whole video.
        segments: The config of a stock whole-video sampler, which then chooses the
            frames of each length.
    """

    def __init__(
        self,
        frames: int | Sequence[int],
        *,
        test_mode: bool = False,
        clips: int = 1,
        window: dict | None = None,
        segments: dict | None = None,
    ) -> None:
        if (window is not None) + (segments is not None) + (clips != 1) > 1:
            raise ValueError('Give at most one of clips, window and segments.')
        self.recipe: Windows | Segments | None = None
        if window is not None:
            self.recipe = Windows(window)
        elif segments is not None:
            self.recipe = Segments(segments)
        self.frames = frame_counts(frames)
        self.test_mode = test_mode
        (self.clips,) = frame_counts(clips, 'clips')

    def choose_lengths(self, results: dict) -> list[int]:
        return self.frames

    def transform(self, results: dict) -> dict:
        total = results['total_frames']
        if total < 1:
            name = results.get('filename', results.get('frame_dir', 'The video'))
            raise ValueError(f'{name} has no frames.')
        lengths = self.choose_lengths(results)
        if self.recipe:
            stack, subvideos = self.recipe.stack, self.recipe.sample(results, lengths)
        else:
            clips = range(self.clips)
            stack, subvideos = (
                1,
                [self._sample(total, n, i) for n in lengths for i in clips],
            )
        indices = np.concatenate(subvideos) + results['start_index']
        results.update(
            frame_inds=indices.astype(np.int32),
            subvideo_lengths=[len(subvideo) // stack for subvideo in subvideos],
            num_clips=len(indices) // stack,
            clip_len=stack,
            frame_interval=1,
        )
        return results

    def _sample(self, total: int, length: int, clip: int) -> np.ndarray:
        segment = total / length
        spaced = (0.5 + clip / self.clips) % 1
        within = spaced if self.test_mode else np.random.rand(length)
        # Summed in `SampleFrames`' order, so that both round to the same frames.
        positions = np.arange(length) * segment + within * segment
        return positions.astype(int).clip(max=total - 1)

    def __repr__(self) -> str:
        return f'{type(self).__name__}({vars(self)})'


@TRANSFORMS.register_module()
class SampleTwiceFrames(SampleSubvideos):
    """Sample two subvideos whose lengths sum to ``min_frames + max_frames``.

    The first length is uniform in the range, drawn for each video, in multiples of
    ``step`` above ``min_frames``. Keys, ``window`` and ``segments`` are as in
    ``SampleSubvideos``.
    """

    def __init__(
        self,
        min_frames: int = 8,
        max_frames: int = 16,
        *,
        step: int = 1,
        window: dict | None = None,
        segments: dict | None = None,
    ) -> None:
        frame_counts([min_frames, max_frames, step], 'min_frames, max_frames and step')
        if min_frames > max_frames:
            raise ValueError(
                f'min_frames {min_frames} is above max_frames {max_frames}.'
            )
        if (max_frames - min_frames) % step:
            raise ValueError(f'Steps of {step} from {min_frames} miss {max_frames}.')
        counts = range(min_frames, max_frames + 1, step)
        super().__init__(counts, window=window, segments=segments)

    def choose_lengths(self, results: dict) -> list[int]:
        # `RepeatAugDataset` samples again into the same dict and labels every repeat
        # with the last split, so the repeats share one.
        if 'subvideo_lengths' in results:
            return results['subvideo_lengths']
        return self._draw()

    def _draw(self) -> list[int]:
        draw = np.random.randint(len(self.frames))
        return [self.frames[draw], self.frames[-1 - draw]]


@TRANSFORMS.register_module()
class SampleLogLengths(SampleTwiceFrames):
    """Sample several subvideos, with a length's chance inverse to that length.

    So 2 to 4 frames come up about as often as 16 to 32. There are as many subvideos as
    fit, on average, in the frames of ``SampleTwiceFrames``, whose arguments these are.
    Each draws from its own equal share of that distribution, shortest first.
    """

    @cached_property
    def _shares(self) -> np.ndarray:
        return np.cumsum(1 / np.array(self.frames))

    @cached_property
    def _count(self) -> int:
        mean_length = len(self.frames) / self._shares[-1]
        return int((self.frames[0] + self.frames[-1]) / mean_length + 1e-9)

    def _draw(self) -> list[int]:
        shares, count = self._shares, self._count
        draws = (np.arange(count) + np.random.rand(count)) / count * shares[-1]
        return [self.frames[i] for i in np.searchsorted(shares, draws)]
