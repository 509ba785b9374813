"""The decoder in pipelines and datasets."""

import copy
import random

import cv2
import numpy as np
import pytest
import torch
from builders import STOCK_TSM
from encoding import encode, pictures, plain_decode, remux
from mmaction.registry import DATASETS
from mmengine import Config
from mmengine.dataset import Compose
from mmengine.fileio import BaseStorageBackend, FileClient
from torch.utils.data import DataLoader

from mmvlt import (
    RawframeListDataset,
    RepeatAugListDataset,
    UnreadableVideoError,
    VideoListDataset,
    convert_config,
)
from mmvlt.apis.convert.data import use_data
from mmvlt.apis.convert.decoding import use_own_decoder
from mmvlt.apis.locate import find_config
from mmvlt.datasets import build_pipeline, skipping
from mmvlt.datasets.decoding import video

SAMPLE = dict(type='SampleTwiceFrames', min_frames=4, max_frames=12)
READ = [dict(type='VideoInit'), SAMPLE, dict(type='VideoDecode')]
MIRROR = dict(type='Flip', flip_ratio=1)
SHORT = dict(type='Resize', scale=(-1, 40))
SQUARE = dict(type='Resize', scale=(32, 32), keep_ratio=False)


def run(pipeline, **inputs):
    np.random.seed(0)
    random.seed(0)
    return pipeline(dict(start_index=0, modality='RGB', **inputs))


def listing(tmp_path, text):
    (tmp_path / 'list.txt').write_text(text)
    return str(tmp_path / 'list.txt')


@pytest.mark.parametrize('count', [1, 3, 40])
@pytest.mark.parametrize('form', ['file', 'no suffix', 'array', 'backend'])
def test_shared_frames_are_each_flipped_once(tmp_path, form, count):
    path = encode(tmp_path / 'v.mp4', count)
    truth = np.stack(plain_decode(path))
    steps, inputs = [*READ, MIRROR], dict(filename=str(path))
    if form == 'no suffix':
        inputs = dict(filename=str(tmp_path / 'v'))
    elif form == 'array':
        inputs = dict(array=truth.copy())
    elif form == 'backend':

        @FileClient.register_backend('memory', force=True)
        class Memory(BaseStorageBackend):
            def __init__(self, key):
                self.files = {key: path.read_bytes()}

            def get(self, name):
                return self.files[name]

            get_text = get

        key = f'stored/{count}.mp4'
        steps[0] = dict(type='VideoInit', io_backend='memory', key=key)
        inputs = dict(filename=key)
    results = run(Compose(steps), **inputs)
    assert results['total_frames'] == count
    assert np.array_equal(results['imgs'], truth[results['frame_inds'], :, ::-1])
    assert np.array_equal(inputs.get('array', truth), truth)


@pytest.mark.parametrize(
    'steps',
    [
        [dict(type='RandomResizedCrop'), SQUARE, MIRROR],
        [
            dict(type='RandomRescale', scale_range=(40, 60)),
            dict(type='RandomCrop', size=32),
        ],
        [SHORT, dict(type='MultiScaleCrop', input_size=32, scales=(1, 0.7)), SQUARE],
        [
            dict(MIRROR, direction='vertical'),
            dict(type='CenterCrop', crop_size=(30, 20)),
        ],
        [dict(MIRROR, flip_label_map={0: 1}), dict(SQUARE, interpolation='bicubic')],
        [SHORT, dict(type='ThreeCrop', crop_size=40)],
        [SHORT, dict(MIRROR, flip_ratio=0), dict(type='TenCrop', crop_size=32)],
        [dict(SHORT, lazy=True), dict(MIRROR, lazy=True), dict(type='Fuse')],
        [SHORT, dict(type='ColorJitter'), MIRROR],
    ],
)
def test_work_done_while_decoding_is_that_of_the_stock_steps(tmp_path, steps):
    inputs = dict(filename=str(encode(tmp_path / 'v.mp4', 9, rotation=(90,))), label=0)
    steps = [*READ, *steps, dict(type='FormatShape', input_format='NCHW')]
    steps = Compose(steps).transforms  # `ColorJitter` draws its order when built.
    expected = run(Compose(steps), **inputs)
    np.testing.assert_equal(run(build_pipeline(steps), **inputs), expected)


def test_each_distinct_frame_is_resized_once(tmp_path, monkeypatch):
    path = encode(tmp_path / 'v.mp4', 5)
    dataset = VideoListDataset(listing(tmp_path, f'{path} 0'), [*READ, SHORT])
    calls, resize = [], cv2.resize
    monkeypatch.setattr(
        cv2, 'resize', lambda *a, **k: calls.append(1) or resize(*a, **k)
    )
    assert len(set(dataset[0]['frame_inds'])) == len(calls) == 5


def test_a_count_that_decoding_refutes_is_mended(tmp_path, monkeypatch):
    source = encode(
        tmp_path / 'a.mp4', 40, options={'x264-params': 'keyint=20:bframes=0'}
    )
    path = remux([source], tmp_path / 'short.mp4', lambda packets: packets[:30])
    index = video.Video(source)._index
    monkeypatch.setattr(video, 'build_index', lambda *_: index)
    results = run(Compose(READ), filename=str(path))
    assert results['total_frames'] == 30
    assert results['frame_inds'].max() > 25
    truth = np.stack(plain_decode(path))
    assert np.array_equal(results['imgs'], truth[results['frame_inds']])


@pytest.mark.parametrize('sample_once', [False, True])
def test_each_repeat_has_its_own_frames_and_split(tmp_path, sample_once):
    path = encode(tmp_path / 'v.mp4', 20)
    truth = np.stack(plain_decode(path))
    file = listing(tmp_path, f'{path} 0')
    repeats = RepeatAugListDataset(
        file, [*READ, MIRROR], num_repeats=6, sample_once=sample_once
    )[0]
    assert len(repeats) == 6
    assert (len({tuple(r['subvideo_lengths']) for r in repeats}) == 1) == sample_once
    crop = [*READ, SHORT, dict(type='RandomCrop', size=8)]
    cropped = RepeatAugListDataset(file, crop, sample_once=sample_once)[0]
    assert len({tuple(r['crop_bbox']) for r in cropped}) > 1
    for results in repeats:
        indices = results['frame_inds']
        restarts = np.flatnonzero(np.diff(indices) < 0) + 1
        assert restarts.tolist() == results['subvideo_lengths'][:1]
        assert np.array_equal(results['imgs'], truth[indices, :, ::-1])


def with_bad_videos(tmp_path, bad, steps=READ, **options):
    good = encode(tmp_path / 'good.mp4', 2)
    names = [*(f'{tmp_path}/bad{i}.mp4' for i in range(bad)), *[good] * (10 - bad)]
    file = listing(tmp_path, ''.join(f'{name} 0\n' for name in names))
    return VideoListDataset(file, steps, **options)


def test_training_logs_a_bad_video_once_across_workers_and_epochs(
    tmp_path, monkeypatch
):
    def log(message, *_):
        with (tmp_path / 'log').open('a') as file:
            print(message, file=file)

    monkeypatch.setattr(skipping, 'print_log', log)
    loader = DataLoader(with_bad_videos(tmp_path, 1), None, num_workers=1)
    for _ in range(2):
        assert [each['filename'][-8:] for each in loader] == ['good.mp4'] * 10
    (line,) = (tmp_path / 'log').read_text().splitlines()
    assert 'bad0.mp4: No such file' in line


def test_training_stops_past_the_share(tmp_path):
    with pytest.raises(UnreadableVideoError, match='2 of the 10 videos'):
        list(map(with_bad_videos(tmp_path, 2).__getitem__, range(10)))
    lenient = with_bad_videos(tmp_path, 2, max_unreadable=0.2)
    assert all(lenient[i]['filename'].endswith('good.mp4') for i in range(10))


def test_a_test_skips_nothing(tmp_path):
    middle = dict(type='SampleSubvideos', frames=2, test_mode=True)
    for options in dict(test_mode=True), dict(steps=[READ[0], middle, READ[2]]):
        with pytest.raises(UnreadableVideoError, match=r'bad0\.mp4'):
            with_bad_videos(tmp_path, 1, **options)[0]


def frame_folder(folder, first, name='img_{:05}.png', channel=slice(None, None, -1)):
    folder.mkdir(exist_ok=True)
    images = np.stack(list(pictures(5, (16, 16), seed=len(name))))
    for number, image in enumerate(images, first):
        cv2.imwrite(str(folder / name.format(number)), image[..., channel])
    return images


def raw_dataset(tmp_path, text, *steps, filename_tmpl='img_{:05}.png', **options):
    return RawframeListDataset(
        listing(tmp_path, text),
        [SAMPLE, dict(type='RawFrameDecode'), *steps],
        data_prefix=dict(img=str(tmp_path)),
        filename_tmpl=filename_tmpl,
        **options,
    )


@pytest.mark.parametrize('total', [5, 0])
def test_frame_folders_are_numbered_from_0_or_1(tmp_path, total):
    truth = [frame_folder(tmp_path / f'from{first}', first) for first in (0, 1)]
    text = f'from0 {total} 0\nfrom1 {total} 1\ngone {total} 1'
    dataset = raw_dataset(tmp_path, text, MIRROR, test_mode=True)
    for first in 0, 1:
        results = dataset[first]
        indices = results['frame_inds'] - first
        assert set(indices) == set(range(5))
        assert np.array_equal(results['imgs'], truth[first][indices, :, ::-1])
    with pytest.raises(UnreadableVideoError, match='gone'):
        dataset[2]


def test_mirrored_flow_negates_x_in_every_frame_of_our_samples_only(tmp_path):
    x, y = (
        frame_folder(tmp_path / 'v', 1, f'{a}_{{}}.png', i) for i, a in enumerate('xy')
    )
    options = dict(modality='Flow', filename_tmpl='{}_{}.png')
    results = raw_dataset(tmp_path, 'v 5 0', MIRROR, **options)[0]
    expected = np.stack([255 - x[..., 0], y[..., 1]], axis=-1)
    assert np.array_equal(results['imgs'], expected[results['frame_inds'] - 1, :, ::-1])

    stock = dict(imgs=list(np.zeros((2, 1, 1, 2), np.uint8)), img_shape=(1, 1))
    flipped = Compose([MIRROR])(dict(stock, modality='Flow'))['imgs']
    assert np.ravel(flipped).tolist() == [255, 255, 0, 0]


@pytest.mark.parametrize('kind', ['VideoDataset', 'RepeatAugDataset'])
def test_a_converted_dataset_gives_the_samples_of_decord(tmp_path, kind):
    pytest.importorskip('decord')
    grey = [image[..., :1].repeat(3, -1) for image in pictures(30)]
    path = encode(tmp_path / 'v.mp4', images=grey)
    steps = [
        dict(type='DecordInit', io_backend='disk', num_threads=1),
        dict(type='SampleSubvideos', frames=[4, 7]),
        dict(type='DecordDecode', mode='accurate'),
        dict(type='Resize', scale=(-1, 32)),
        dict(type='FormatShape', input_format='NCHW'),
        dict(type='PackActionInputs', algorithm_keys=['subvideo_lengths']),
    ]
    stock = dict(type=kind, ann_file=listing(tmp_path, f'{path} 0'), pipeline=steps)
    own = copy.deepcopy(stock)
    use_own_decoder(own, [])
    once = copy.deepcopy(own)
    use_own_decoder(own, [])
    assert own == once
    assert own['pipeline'][0] == dict(type='VideoInit', io_backend='disk')
    assert 'List' in own['type']

    def frames(cfg):
        np.random.seed(0)
        item = DATASETS.build(cfg)[0]
        items = item if isinstance(item, list) else [item]
        return torch.stack([each['inputs'] for each in items]).int()

    # The two FFmpeg versions round the conversion to RGB differently.
    torch.testing.assert_close(frames(own), frames(stock), atol=2, rtol=0)


def test_a_raw_frame_recipe_takes_video_files(videos, tmp_path):
    name = STOCK_TSM.replace('kinetics400', 'sthv2')
    cfg = convert_config(Config.fromfile(find_config(name))).to_dict()
    for stage in 'train', 'val', 'test':
        dataset = cfg[f'{stage}_dataloader']['dataset']
        dataset.update(type='RawframeListDataset', filename_tmpl='{:05}.jpg')
        dataset['pipeline'][:3] = [dataset['pipeline'][1], dict(type='RawFrameDecode')]
    use_data(cfg, videos, tmp_path / 'my.py', [])
    dataset = cfg['train_dataloader']['dataset']
    assert DATASETS.build(dataset)[0]['inputs'].shape == (24, 3, 224, 224)
    assert cfg['test_pipeline'] == cfg['test_dataloader']['dataset']['pipeline']

    dataset['modality'] = 'Flow'
    with pytest.raises(ValueError, match='reads Flow'):
        use_data(cfg, videos, tmp_path / 'my.py', [])


@pytest.mark.parametrize(('codec', 'name'), [('libx264', 'v.mp4'), ('mpeg4', 'v.avi')])
def test_a_damaged_video_gives_a_sample_or_its_name(tmp_path, codec, name):
    path, rng = (
        encode(tmp_path / name, 40, codec, {'bf': '2'}),
        np.random.default_rng(0),
    )
    whole, outcomes = path.read_bytes(), set()
    for at in rng.integers(len(whole) - 200, size=40):
        path.write_bytes(whole[:at] + rng.bytes(200) + whole[at + 200 :])
        try:
            outcomes.add(len(run(Compose(READ), filename=str(path))['imgs']))
        except UnreadableVideoError as error:
            assert name in str(error)
    assert outcomes == {16}
