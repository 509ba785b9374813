import argparse
import csv
import json
import os

import cv2
import numpy as np
import pytest
from encoding import encode, pictures, plain_decode

from mmvlt import RawframeListDataset, VideoListDataset
from mmvlt.apis.convert.data_layout import find_layout
from mmvlt.cli.prepare import add_parser


def prepare(*arguments):
    parser = argparse.ArgumentParser()
    add_parser(parser.add_subparsers())
    args = parser.parse_args(['prepare', *map(str, arguments), '--workers', '1'])
    args.run(args)


def listed(folder, split='train', kind=VideoListDataset):
    dataset = kind(str(folder / f'{split}.txt'), [], serialize_data=False)
    return [tuple(item.values()) for item in dataset.data_list]


def classes(folder):
    return (folder / 'classes.txt').read_text().splitlines()


def snapshot(folder):
    files = [file for file in folder.rglob('*') if file.is_file()]
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


@pytest.mark.parametrize(
    ('name', 'folder', 'count', 'train', 'val', 'video', 'label'),
    [
        ('diving48', 'diving48', 48, 15027, 1970, '8qRmKunCjtY_00016', 'Back_15som_05'),
        ('gym99', 'finegym', 99, 20484, 8521, '0LtLS9wROrk_E_002407', '(UB) '),
        ('gym288', 'finegym', 288, 22671, 9646, '0LtLS9wROrk_E_002407', '(UB) '),
        ('ucf101', 'ucf101', 101, 9537, 3783, 'v_HandStandPushups', 'HandstandPushups'),
        ('hmdb51', 'hmdb51', 51, 3570, 1530, '_wave_', 'wave'),
        ('sthv1', 'sthv1', 174, 86017, 11522, '85', 'Lifting up one end of something w'),
        ('kinetics400', 'kinetics400', 400, 0, 19906, '0wR5jVB-WPk_000417', 'abseiling'),
    ],
)  # fmt: skip
def test_the_makers_files_give_the_published_counts(
    real_data, tmp_path, name, folder, count, train, val, video, label
):
    prepare(name, '--annotations', real_data / 'annotations' / folder, '-o', tmp_path)
    kind = RawframeListDataset if name == 'sthv1' else VideoListDataset
    rows = listed(tmp_path, 'val', kind)
    assert (len(classes(tmp_path)), len(rows)) == (count, val)
    assert not train or len(listed(tmp_path, 'train', kind)) == train
    index = next(row[-1] for row in rows if video in row[-2])
    assert classes(tmp_path)[index].startswith(label)


@pytest.fixture
def dives(tmp_path, monkeypatch):
    """Options for five Diving48 videos, of which one is missing and one is damaged."""
    monkeypatch.chdir(tmp_path)
    labels = dict(train={'-a': 0, 'b': 1, 'gone': 0}, test={'c': 1, 'cut': 0})
    for split, rows in labels.items():
        items = [dict(vid_name=name, label=label) for name, label in rows.items()]
        (tmp_path / f'Diving48_V2_{split}.json').write_text(json.dumps(items))
    (tmp_path / 'Diving48_vocab.json').write_text('[["Back", "1"], ["Forward", "2"]]')
    fast = list(pictures(80, (128, 96)))[::4]
    encode(tmp_path / 'rgb/-a.mp4', size=(128, 96), rotation=(90,), images=fast)
    encode(tmp_path / 'rgb/my "part", 2/b.avi', 7, 'mpeg4', size=(32, 24))
    whole = encode(tmp_path / 'rgb/c.mp4', 30).read_bytes()
    (tmp_path / 'rgb/cut.mp4').write_bytes(whole[:-900])
    return 'diving48', '--annotations', '.', '--videos', 'rgb'


def test_bad_videos_are_reported_and_dropped_only_on_request(dives, tmp_path, capsys):
    out = tmp_path / 'data/diving48'
    prepare(*dives)
    assert '1 missing and 1 unreadable' in capsys.readouterr().out
    with (out / 'problems.csv').open() as file:
        problems = {row['video']: row['problem'] for row in csv.DictReader(file)}
    assert problems.pop('gone.mp4') == 'missing'
    assert 'truncated' in problems.pop('cut.mp4')
    assert not problems
    assert listed(out, 'val') == [('c.mp4', 1), ('cut.mp4', 0)]

    prepare(*dives, '--drop-bad')
    assert listed(out) == [('-a.mp4', 0), ('my "part", 2/b.avi', 1)]
    assert find_layout(out, []).classes == ['Back_1', 'Forward_2']


def test_copies_keep_every_frame_and_resume_and_leave_the_originals(dives, tmp_path):
    before, copies = snapshot(tmp_path / 'rgb'), tmp_path / 'data/diving48/videos'
    prepare(*dives)
    prepare(*dives, '--short-side', 48)
    assert snapshot(tmp_path / 'rgb') == before
    assert sorted(os.listdir(copies)) == ['-a.mp4', 'b.mp4', 'c.mp4']
    assert np.shape(plain_decode(copies / 'b.mp4')) == (7, 24, 32, 3)
    small = np.array(plain_decode(copies / '-a.mp4'), float)
    truth = [
        cv2.resize(image, (48, 64), interpolation=cv2.INTER_AREA)
        for image in plain_decode(tmp_path / 'rgb/-a.mp4')
    ]
    errors = np.abs(small[:, None] - truth).mean(axis=(2, 3, 4))
    assert errors.argmin(axis=1).tolist() == list(range(20))
    assert np.abs((small - truth).mean(axis=(0, 1, 2))).max() < 3

    (copies / 'b.mp4').rename(copies / '.b.mp4.partial')  # As a kill leaves it.
    done = snapshot(copies)
    prepare(*dives, '--short-side', 48)
    after = snapshot(copies)
    assert sorted(file.name for file in after) == ['-a.mp4', 'b.mp4', 'c.mp4']
    assert after[copies / 'c.mp4'] == done[copies / 'c.mp4']
    with pytest.raises(FileExistsError, match='other files than copies'):
        prepare(*dives, '--short-side', 32)


def test_nothing_of_the_users_is_replaced(dives, tmp_path):
    (tmp_path / 'rgb').rename(tmp_path / 'videos')
    (tmp_path / 'train.txt').write_text('mine')
    before = snapshot(tmp_path)
    options = *dives[:-1], 'videos', '-o'
    with pytest.raises(FileExistsError, match='--force'):
        prepare(*options, '.')
    for out in '.', 'videos/small':
        with pytest.raises(ValueError, match='among the originals'):
            prepare(*options, out, '--short-side', 32, '--force')
    assert snapshot(tmp_path) == before
    prepare(*options, '.', '--force')
    assert len(listed(tmp_path)) == 3


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('[{"vid_name": "c", "label": 2}]', 'item 1: label 2 is out of range'),
        ('[{"vid_name": "../c", "label": 0}]', 'leads out'),
        ('[{"vid_name": "c"}]', "test.json is not in Diving48's format"),
        ('[{"vid_name": "c", "label": 0.5}]', "not in Diving48's format"),
        ('<html>', "test.json is not in Diving48's format"),
        ('[]', 'no val videos'),
    ],
)
def test_bad_annotations_are_named_and_nothing_is_written(
    dives, tmp_path, text, message
):
    (tmp_path / 'Diving48_V2_test.json').write_text(text)
    with pytest.raises(ValueError, match=message):
        prepare(*dives)
    assert not (tmp_path / 'data').exists()


def test_haa500_splits_each_class_by_number(tmp_path):
    clip = encode(tmp_path / 'clip.mp4', 1)
    for name in (f'c{number:03}' for number in range(500)):
        (tmp_path / 'video' / name).mkdir(parents=True)
        (tmp_path / f'video/{name}/{name}_016.mp4').symlink_to(clip)
    out = tmp_path / 'out'
    prepare('haa500', '--videos', tmp_path / 'video', '-o', out)
    sizes = [len(listed(out, split)) for split in ('train', 'val', 'test')]
    assert sizes == [8000, 500, 1500]
    assert listed(out, 'val')[7] == ('c007/c007_016.mp4', 7)
    assert (out / 'problems.csv').read_text().count('missing') == 9500


def test_something_something_as_folders_or_as_videos(tmp_path):
    names = [f'Doing {number}, then something' for number in range(174)]
    files = dict(
        labels='\n'.join(names), train=f'7;{names[9]}', validation=f'8;{names[1]}'
    )
    for name, text in files.items():
        (tmp_path / f'something-something-v1-{name}.csv').write_text(text)
    for name, count in ('7', 3), ('8', 4):
        (tmp_path / 'frames' / name).mkdir(parents=True)
        for number, image in enumerate(pictures(count), 1):
            cv2.imwrite(str(tmp_path / f'frames/{name}/{number:05}.jpg'), image)
    options = 'sthv1', '--annotations', tmp_path, '--videos', tmp_path / 'frames', '-o'
    prepare(*options, tmp_path / 'a')
    assert (tmp_path / 'a/train.txt').read_text() == '7 3 9\n'
    prepare(*options, tmp_path / 'b', '--short-side', 24)
    assert listed(tmp_path / 'b', 'val') == [('8.mp4', 1)]
    assert np.shape(plain_decode(tmp_path / 'b/videos/8.mp4')) == (4, 24, 32, 3)
