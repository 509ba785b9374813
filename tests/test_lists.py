import pytest

from mmvlt import RawframeListDataset, VideoListDataset

ROWS = [('a/one.mp4', 0), ('b/déjà vu, take 2.avi', 1), ('b/#3;x_(y).MP4', 1)]


def read(tmp_path, text, **options):
    file = tmp_path / 'list.txt'
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    dataset = VideoListDataset(str(file), [], serialize_data=False, **options)
    return [(item['filename'], item['label']) for item in dataset.data_list]


def lines(form, end='\n'):
    return ''.join(form.format(path, label, 'ab'[label]) + end for path, label in ROWS)


@pytest.mark.parametrize(
    'text',
    [
        *map(lines, ['{} {}', '{}\t{}', '{},{}', '{}; {}', '  {}    {}  ', '{},{},,']),
        *map(
            lines,
            ['"{}",{}', '"{}","{}"', "'{}' {}", '{} {}.0', '{0} {2}', '{0},"{2}"'],
        ),
        lines('{} {}', '\r\n'),
        lines('{} {}', '\n\n,,\n'),
        lines('{} {}').replace('/', '\\'),
        '\ufeff' + lines('{} {}').rstrip(),
        'video label\n' + lines('{} {}'),
        'My videos\n# a comment\npath,label\n' + lines('{},{}'),
        'label,fps,file\n' + lines('{1},25,"{0}"'),
    ],
)
def test_a_list_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == ROWS


@pytest.mark.parametrize(
    ('line', 'message'),
    [
        ('b c.mp4', 'has no label'),
        ('b.mp4 2', r'label 2 is out of range \(0 to 1\)'),
        ('b.mp4 -1', 'out of range'),
        ('b.mp4 0 1', 'multi_class is off'),
        ('b.mp4 cat', 'is a name'),
        ('b.mp4,cat,train', 'several columns'),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(ValueError, match=rf'list\.txt, line 3: .*{message}'):
        read(tmp_path, f'a.mp4 0\n\n{line}\n', num_classes=2)


def test_an_empty_or_foreign_file_is_named(tmp_path):
    with pytest.raises(ValueError, match='lists no videos'):
        read(tmp_path, '\n')
    with pytest.raises(ValueError, match='not UTF-8'):
        read(tmp_path, 'a.mp4 0'.encode('utf-16'))


def test_rows_that_would_pass_for_a_class_or_a_video_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"line 2: 'Run' is nearly 'run'"):
        read(tmp_path, 'a.mp4 run\nb.mp4 Run\n')
    with pytest.raises(ValueError, match="line 4: 'Total' is no video"):
        read(tmp_path, lines('{},{}') + 'Total,2\n')
    with pytest.raises(ValueError, match='lists no videos'):
        read(tmp_path, 'path,label\n')
    assert read(tmp_path, 'a.mp4 caf\u00e9\nb.mp4 cafe\u0301') == [
        ('a.mp4', 0),
        ('b.mp4', 0),
    ]


def test_names_follow_the_given_classes_and_never_shift_in_silence(tmp_path):
    metainfo = dict(classes=['z', 'high jump'])
    assert read(tmp_path, 'a.mp4 high jump', metainfo=metainfo) == [('a.mp4', 1)]
    with pytest.raises(ValueError, match='1 class names, but num_classes is 2'):
        read(tmp_path, 'a.mp4 high jump', num_classes=2)


def test_several_labels_and_names_with_no_suffix(tmp_path):
    rows = read(tmp_path, '17 0 2\n18.mp4,1\n', multi_class=True, num_classes=3)
    assert rows == [('17', [0, 2]), ('18.mp4', [1])]


def test_class_folders_skip_what_is_no_video(tmp_path):
    for name in 'b/x.mp4', 'a/deep/y.MOV', 'a/._y.MOV', 'a/notes.txt', '.cache/z.mp4':
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    dataset = VideoListDataset(str(tmp_path), [], serialize_data=False)
    assert dataset.metainfo['classes'] == ['a', 'b']
    assert dataset.data_list == [
        dict(filename=str(tmp_path / 'a/deep/y.MOV'), label=0),
        dict(filename=str(tmp_path / 'b/x.mp4'), label=1),
    ]


def read_folders(tmp_path, text, **options):
    (tmp_path / 'list.txt').write_bytes(text.encode())
    dataset = RawframeListDataset(
        str(tmp_path / 'list.txt'), [], serialize_data=False, **options
    )
    return [tuple(item.values()) for item in dataset.data_list]


@pytest.mark.parametrize(
    'form', ['{} {} {}', '{}\t{}\t{}', '"{}",{},{},', '{}; {}; {}']
)
@pytest.mark.parametrize('top', ['', '\ufeff', 'folder frames label\n\n'])
def test_lists_of_frame_folders(tmp_path, top, form):
    rows = [(30, 'déjà vu', 1), (4, '17', 0)]
    text = top + '\r\n'.join(form.format(path, n, label) for n, path, label in rows)
    assert read_folders(tmp_path, text) == rows


@pytest.mark.parametrize(
    ('line', 'message'),
    [
        ('b 30', 'is not FOLDER FRAMES LABEL'),
        ('b', 'is not FOLDER FRAMES LABEL'),
        ('b 30 2', 'out of range'),
        ('b 5 30 1', 'several columns'),
        ('b,about 30,1', 'several columns'),
    ],
)
def test_a_bad_line_of_frame_folders_is_named(tmp_path, line, message):
    with pytest.raises(ValueError, match=f'line 2: .*{message}'):
        read_folders(tmp_path, f'a 9 0\n{line}', num_classes=2)


def test_a_first_line_is_not_lost_or_reordered_as_a_header(tmp_path):
    assert read(tmp_path, 'my clip 0\nother 1') == [('my clip', 0), ('other', 1)]
    with pytest.raises(ValueError, match="line 1: 'clip7' has no label"):
        read(tmp_path, 'clip7\nother 1')
    for first in 'clip7', 'folder,label,frames':
        with pytest.raises(ValueError, match=r'line 1: .* does not end with a label'):
            read_folders(tmp_path, f'{first}\na,1,30')


def test_frame_folders_with_offsets_and_several_labels(tmp_path):
    options = dict(with_offset=True, multi_class=True, num_classes=3)
    assert read_folders(tmp_path, 'a 5 30 0 2', **options) == [(5, 30, 'a', [0, 2])]
