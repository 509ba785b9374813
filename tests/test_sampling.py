from collections import Counter

import numpy as np
import pytest
import torch
from builders import sample
from mmaction.datasets import RepeatAugDataset, SampleFrames
from mmaction.registry import TRANSFORMS
from mmengine.dataset import Compose
from torch.utils.data import DataLoader

from mmvlt import SampleSubvideos, SampleTwiceFrames, temporal_pack_collate

PACK = [
    dict(type='FormatShape', input_format='NCHW'),
    dict(type='PackActionInputs', algorithm_keys=['subvideo_lengths', 'frame_inds']),
]


def draw(sampler, total, start=0):
    results = sampler(dict(total_frames=total, start_index=start))
    return np.split(results['frame_inds'], np.cumsum(results['subvideo_lengths'])[:-1])


def test_the_first_length_is_uniform_and_the_pair_has_a_fixed_sum():
    pairs = [tuple(map(len, draw(SampleTwiceFrames(), 50))) for _ in range(2700)]
    seen = Counter(pairs)
    assert set(seen) == {(n, 24 - n) for n in range(8, 17)}
    assert all(240 < count < 360 for count in seen.values())


@pytest.mark.parametrize('total', [1, 3, 15, 16, 31, 300])
def test_each_frame_comes_from_its_own_segment_and_every_frame_is_reached(total):
    reached = set()
    for _ in range(300):
        for subvideo in draw(SampleTwiceFrames(4, 16), total, start=1):
            edges = np.linspace(0, total, len(subvideo) + 1) + 1
            assert (subvideo + 1 > edges[:-1]).all()
            assert (subvideo < edges[1:]).all()
            assert (np.diff(subvideo) >= 0).all()
            reached.update(subvideo)
    assert reached == set(range(1, total + 1))


@pytest.mark.parametrize('twice', [False, True])
def test_test_mode_takes_the_stock_frames(twice):
    for total in range(1, 200):
        for count in (1, 3, 8, 14):
            stock = SampleFrames(1, num_clips=count, twice_sample=twice, test_mode=True)
            ours = SampleSubvideos(count, clips=1 + twice, test_mode=True)
            expected = stock(dict(total_frames=total, start_index=0))['frame_inds']
            assert np.concatenate(draw(ours, total)).tolist() == expected.tolist()


@pytest.mark.parametrize('bounds', [(0, 4), (9, 8), (4.5, 8), (4, 10**9)])
def test_a_bad_range_is_refused(bounds):
    with pytest.raises(ValueError, match='min_frames'):
        SampleTwiceFrames(*bounds)


def test_frames_that_subvideos_share_are_flipped(videos):
    def frames(flip_ratio):
        np.random.seed(0)
        pipeline = [
            dict(type='DecordInit'),
            dict(type='SampleTwiceFrames', min_frames=60, max_frames=64),
            dict(type='DecordDecode'),
            dict(type='Flip', flip_ratio=flip_ratio),
            *PACK,
        ]
        video = dict(
            filename=str(next(videos.rglob('*.mp4'))), start_index=0, modality='RGB'
        )
        return Compose(pipeline)(video)['inputs']

    assert torch.equal(frames(1), frames(0).flip(-1))


@pytest.mark.parametrize('workers', [0, 1])
def test_collate_lays_samples_repeats_and_crops_end_to_end(workers):
    samples = [sample([2, 3]), sample([4, 1], crops=2), sample([7])]
    loader = DataLoader(
        [samples[0], samples[1:]],
        2,
        num_workers=workers,
        collate_fn=temporal_pack_collate,
    )
    (batch,) = loader
    assert batch['lengths'] == [2, 3, 4, 1, 4, 1, 7]
    assert batch['inputs'].dtype == torch.uint8
    assert batch['inputs'].is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(batch['inputs'], torch.cat([each['inputs'] for each in samples]))


def test_collate_never_guesses_lengths():
    lost = sample([2, 3])
    del lost['data_samples'].subvideo_lengths
    with pytest.raises(ValueError, match='algorithm_keys'):
        temporal_pack_collate([lost])
    with pytest.raises(ValueError, match='differ in size'):
        temporal_pack_collate([sample([2]), sample([2], side=8)])


def test_every_repeat_of_repeated_augmentation_has_its_true_split(videos, tmp_path):
    (tmp_path / 'list.txt').write_text(f'{next(videos.rglob("*.mp4"))} 0\n')
    steps = ['DecordInit', 'SampleTwiceFrames', 'DecordDecode']
    dataset = RepeatAugDataset(
        str(tmp_path / 'list.txt'), [*(dict(type=name) for name in steps), *PACK]
    )
    repeats = dataset[0]
    indices = repeats[0]['data_samples'].frame_inds
    restarts = np.flatnonzero(np.diff(indices) < 0) + 1
    assert (
        restarts.tolist()
        == np.cumsum(temporal_pack_collate([repeats])['lengths'])[:-1].tolist()
    )


DENSE = dict(type='SampleFrames', clip_len=8, frame_interval=4, test_mode=True)
RECIPES = [
    (8, 'window', dict(DENSE, num_clips=1)),
    (8, 'window', dict(DENSE, num_clips=10)),
    (8, 'window', dict(DENSE, num_clips=3, out_of_bound_opt='repeat_last')),
    (8, 'window', dict(DENSE, num_clips=10, target_fps=30)),
    (8, 'window', dict(DENSE, type='DenseSampleFrames')),
    (8, 'window', dict(DENSE, type='DenseSampleFrames', clip_len=1, num_clips=8)),
    (8, 'window', dict(DENSE, test_mode=False)),
    (
        8,
        'segments',
        dict(type='UniformSample', clip_len=8, num_clips=4, test_mode=True),
    ),
    (25, 'segments', dict(DENSE, clip_len=5, frame_interval=1, num_clips=25)),
]


@pytest.mark.parametrize(('count', 'argument', 'stock'), RECIPES)
def test_a_recipe_takes_the_stock_frames_at_its_own_count(count, argument, stock):
    for total in (1, 7, 31, 32, 33, 100, 300):
        frames = []
        for sampler in (
            TRANSFORMS.build(stock),
            SampleSubvideos(count, **{argument: stock}),
        ):
            np.random.seed(total)
            video = dict(total_frames=total, start_index=1, avg_fps=25.0)
            frames.append(sampler(video)['frame_inds'].tolist())
        assert frames[0] == frames[1]


def test_both_subvideos_span_one_window_and_lengths_keep_their_step():
    sampler = SampleTwiceFrames(4, 16, step=4, window=dict(DENSE, test_mode=False))
    pairs = [draw(sampler, 300) for _ in range(100)]
    assert {len(first) for first, _ in pairs} == {4, 8, 12, 16}
    assert len({first[0] for first, _ in pairs}) > 50
    for pair in pairs:
        for subvideo in pair:
            expected = pair[0][0] + np.arange(len(subvideo)) * 32 // len(subvideo)
            assert subvideo.tolist() == expected.tolist()
