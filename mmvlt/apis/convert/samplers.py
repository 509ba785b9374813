"""Convert a pipeline's frame sampler."""

from ...config_tree import type_name
from ...datasets.transforms.sampling import RANGE_SAMPLERS

PAPER_RANGE = (8, 16)
_OURS = ('SampleSubvideos', *RANGE_SAMPLERS)
_STOCK = ('SampleFrames', 'DenseSampleFrames', 'UniformSample')


def sampler_index(pipeline: list[dict]) -> int:
    places = [i for i, step in enumerate(pipeline) if type_name(step) in _OURS + _STOCK]
    if len(places) != 1:
        raise ValueError(
            f'A pipeline needs exactly one of {", ".join(_STOCK)}, but its steps are '
            f'{", ".join(map(type_name, pipeline))}.'
        )
    return places[0]


def _read(sampler: dict, stage: str, stacks_flow: bool) -> tuple[int | None, dict]:
    """A sampler's own frame count, and our arguments that keep its recipe."""
    kind = type_name(sampler)
    if kind in _OURS:
        kept = {k: sampler[k] for k in ('window', 'segments', 'clips') if k in sampler}
        count = sampler.get('frames')
        return count if isinstance(count, int) else None, kept
    length, clips = sampler['clip_len'], sampler.get('num_clips', 1)
    if kind == 'UniformSample':
        return length, {} if stage == 'train' else dict(segments=sampler)
    if kind == 'DenseSampleFrames':
        return clips if length == 1 else length, dict(window=sampler)
    if length == 1:
        twice = stage != 'train' and sampler.get('twice_sample')
        return clips, dict(clips=2) if twice else {}
    if stacks_flow:
        # Fractional segments, so that every length spans the whole video.
        return clips, dict(segments={**sampler, 'keep_tail_frames': True})
    return length, dict(window=sampler)


def default_range(pipeline: list[dict]) -> tuple[int, int]:
    sampler = pipeline[sampler_index(pipeline)]
    if type_name(sampler) == 'SampleTwiceFrames':
        return sampler.get('min_frames', 8), sampler.get('max_frames', 16)
    own = _read(sampler, 'train', False)[0] or 0
    return (own // 2, own) if own > PAPER_RANGE[1] else PAPER_RANGE


def convert_sampler(
    sampler: dict, stage: str, counts: range, stacks_flow: bool, notes: list[str]
) -> dict:
    """With ``stacks_flow``, ``clip_len`` flow fields are the channels of one frame."""
    own, recipe = _read(sampler, stage, stacks_flow)
    if stage == 'train':
        window = recipe.get('window', {})
        if min(window.get('clip_len', 1), window.get('num_clips', 1)) > 1:
            notes.append('Training takes one window of a video, not num_clips.')
            recipe['window'] = {**window, 'num_clips': 1}
        recipe.pop('clips', None)
        return dict(
            type='SampleTwiceFrames',
            min_frames=counts[0],
            max_frames=counts[-1],
            **({'step': counts.step} if counts.step > 1 else {}),
            **recipe,
        )
    if stage == 'test' and own and own not in counts:
        notes.append(f"The stock test's {own} frames are outside the trained range.")
    frames = own if own in counts else counts[-1]
    return dict(type='SampleSubvideos', frames=frames, test_mode=True, **recipe)
