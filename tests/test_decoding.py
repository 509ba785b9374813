import os
import wave

import numpy as np
import pytest
from encoding import encode, pictures, plain_decode, remux

from mmvlt import UnreadableVideoError, count_frames, read_frames
from mmvlt.datasets.decoding import Video, container, selective, video

X265 = 'log-level=none:pools=none:frame-threads=1'
# The codec, the containers, and its options for a group size and a B-frame count.
CODECS = {
    'h264': ('libx264', 'mp4 mkv ts flv avi mov', lambda g, b: {
        'x264-params': f'keyint={g}:bframes={b}:b-adapt=0:scenecut=0'}),
    'h264-open': ('libx264', 'mp4 mkv ts', lambda g, b: {
        'x264-params': f'keyint={g}:bframes={b + 1}:b-adapt=0:scenecut=0:open-gop=1'}),
    'h264-refresh': ('libx264', 'mp4 mkv', lambda g, b: {
        'x264-params': f'keyint={g}:bframes={b}:intra-refresh=1'}),
    'h264-interlaced': ('libx264', 'mp4 ts', lambda g, b: {
        'x264-params': f'keyint={g}:bframes={b}:interlaced=1'}),
    'hevc-open': ('libx265', 'mp4 mkv ts', lambda g, b: {'preset': 'ultrafast',
        'x265-params': f'{X265}:keyint={g}:bframes={b}:open-gop=1'}),
    'hevc-layers': ('libx265', 'mp4', lambda g, b: {'preset': 'ultrafast',
        'x265-params': f'{X265}:keyint={g + 8}:bframes=3:temporal-layers=3'}),
    'mpeg4': ('mpeg4', 'avi mp4 mkv', lambda g, b: {'g': str(g), 'bf': str(b)}),
    'mpeg2': ('mpeg2video', 'mpg ts', lambda g, b: {'g': str(g), 'bf': str(b)}),
    'vp8': ('libvpx', 'webm', lambda g, b: {'g': str(g), 'cpu-used': '8'}),
    'vp9': ('libvpx-vp9', 'webm mp4', lambda g, b: {'g': str(g), 'cpu-used': '8'}),
    'av1': ('libsvtav1', 'mp4 mkv', lambda g, b: {'g': str(g), 'preset': '12',
        'svtav1-params': 'lp=1'}),
    'mjpeg': ('mjpeg', 'avi mov', lambda g, b: {}),
    'wmv': ('wmv2', 'wmv', lambda g, b: {'g': str(g)}),
}  # fmt: skip
SEEDS = int(os.environ.get('MMVLT_SEEDS', 4))


def assert_reads_exactly(path, rng, draws=4):
    truth = plain_decode(path)
    count = len(truth)
    assert count_frames(path) == count
    choices = [rng.integers(count, size=rng.integers(1, 9)) for _ in range(draws)]
    for indices in [[count - 1, 0], *choices]:
        expected = np.stack([truth[i] for i in indices])
        assert np.array_equal(read_frames(path, indices), expected), indices
    return truth


@pytest.mark.parametrize('seed', range(SEEDS))
@pytest.mark.parametrize('kind', CODECS)
def test_encoded_videos_read_as_a_plain_decode(tmp_path, kind, seed):
    rng = np.random.default_rng([seed, *kind.encode()])
    codec, suffixes, options = CODECS[kind]
    suffix = rng.choice(suffixes.split())
    count = int(rng.integers(12, 60))
    times = np.cumsum(rng.integers(1, 4, count)) if seed % 2 else np.arange(count)
    if suffix in ('mp4', 'mov') and rng.random() < 0.6:
        times -= times[rng.integers(10)]  # Frames before 0 are cut by an edit list.
    settings = options(rng.integers(5, 16), rng.integers(4))
    path = tmp_path / f'v.{suffix}'
    assert_reads_exactly(
        encode(path, count, codec, settings, size=(64, 64), times=times), rng
    )


@pytest.mark.parametrize('suffix', ['ts', 'mkv', 'mp4'])
@pytest.mark.parametrize('kind', ['h264', 'h264-open', 'hevc-open', 'mpeg4'])
def test_size_changes_and_streams_cut_anywhere(tmp_path, kind, suffix):
    rng = np.random.default_rng(0)
    codec, _, options = CODECS[kind]
    parts = [
        encode(tmp_path / f'{i}.ts', 20, codec, options(8, 2), size=size)
        for i, size in enumerate([(64, 64), (96, 80)])
    ]
    joined = remux(parts, tmp_path / f'joined.{suffix}')
    assert len(assert_reads_exactly(joined, rng, 8)) > 30

    def from_second_key(packets):
        return packets[[i for i, p in enumerate(packets) if p.is_keyframe][1] :]

    assert_reads_exactly(remux(parts, tmp_path / f'key.{suffix}', from_second_key), rng)
    if suffix == 'ts':
        assert_reads_exactly(remux(parts, tmp_path / 'mid.ts', lambda p: p[3:]), rng)
        (tmp_path / 'cat.ts').write_bytes(b''.join(p.read_bytes() for p in parts))
        assert_reads_exactly(tmp_path / 'cat.ts', rng)


@pytest.mark.parametrize('fault', ['timestamps', 'keys'])
def test_a_container_that_misleads(tmp_path, fault):
    def edit(packets):
        for packet in packets:
            if fault == 'keys':
                packet.is_keyframe = True
            else:
                packet.pts = packet.dts = packet.dts + 1024
        return packets

    source = encode(tmp_path / 'a.mp4', 30, options=CODECS['h264'][2](10, 2))
    path = remux([source], tmp_path / 'b.mp4', edit)
    assert_reads_exactly(path, np.random.default_rng(0), 12)


def test_still_mpeg4_whose_frames_are_as_short_as_empty_ones(tmp_path):
    images = [image for image in pictures(4) for _ in range(9)]
    path = encode(tmp_path / 'v.avi', codec='mpeg4', options={'bf': '2'}, images=images)
    assert_reads_exactly(path, np.random.default_rng(0))


@pytest.mark.parametrize('mirrored', [False, True])
@pytest.mark.parametrize('angle', [0, 90, 180, -90])
def test_frames_are_upright(tmp_path, angle, mirrored):
    stored = plain_decode(encode(tmp_path / 'stored.mp4', 2))[1]
    path = encode(tmp_path / 'v.mp4', 2, rotation=(angle, mirrored))
    expected = np.rot90(stored, angle // 90)[:, :: -1 if mirrored else 1]
    assert np.array_equal(read_frames(path, [1])[0], expected)


@pytest.mark.parametrize('folder', ['clips', 'awkward'])
def test_real_videos_read_as_a_plain_decode(real_data, folder):
    for path in sorted((real_data / folder).iterdir()):
        assert_reads_exactly(path, np.random.default_rng(0), 2)
    assert read_frames(real_data / 'awkward/video_90.mov', [2]).shape == (
        1,
        568,
        320,
        3,
    )


@pytest.mark.parametrize('kind', ['h264', 'h264-open', 'hevc-open', 'mpeg4', 'vp9'])
def test_common_codecs_decode_only_what_is_needed(tmp_path, monkeypatch, kind):
    codec, _, options = CODECS[kind]
    path = encode(tmp_path / 'v.mp4', 60, codec, options(10, 2), size=(64, 64))
    monkeypatch.setattr(video, '_decode_all', None)
    decoded, run = [], selective._decode_run
    monkeypatch.setattr(
        selective, '_decode_run', lambda *a: (decoded.append(1) or f for f in run(*a))
    )
    finished = []
    Video(path).read([55, 33, 55], lambda image: finished.append(1) or image)
    assert len(finished) == 2
    assert len(decoded) <= 14


def damaged(tmp_path, name):
    path = tmp_path / name
    if name.startswith('cut'):
        muxer = {'movflags': 'faststart'} if 'fast' in name else {}
        data = encode(path, 60, 'mpeg4' if 'avi' in name else 'libx264', muxer=muxer)
        path.write_bytes(data.read_bytes()[: data.stat().st_size * 7 // 8])
    elif name == 'audio.wav':
        with wave.open(str(path), 'wb') as file:
            file.setparams((1, 2, 8000, 0, 'NONE', ''))
            file.writeframes(bytes(8000))
    elif name == 'pipe.mp4':
        os.mkfifo(path)
    elif name != 'missing.mp4':
        path.write_text('' if name == 'empty.mp4' else 'Not found\n' * 500)
    return path


@pytest.mark.parametrize(
    ('name', 'cause'),
    [
        ('empty.mp4', 'empty'),
        ('missing.mp4', 'No such file'),
        ('pipe.mp4', 'no regular file'),
        ('text.mp4', 'no video'),
        ('text.txt', 'no video'),
        ('audio.wav', 'no video stream'),
        *(
            (f'cut{end}', 'truncated')
            for end in ['.mp4', 'fast.mp4', '.mkv', '.avi', '.flv']
        ),
    ],
)
def test_an_unreadable_file_fails_by_name(tmp_path, name, cause):
    path = damaged(tmp_path, name)
    for read in count_frames, lambda path: read_frames(path, [0]):
        with pytest.raises(UnreadableVideoError, match=f'{name}: .*{cause}'):
            read(path)


def test_limits(tmp_path, monkeypatch):
    huge = tmp_path / 'huge.y4m'
    huge.write_bytes(b'YUV4MPEG2 W10000 H10000 F25:1 C420\nFRAME\n')
    with pytest.raises(UnreadableVideoError, match='10000 x 10000 are over the limit'):
        count_frames(huge)
    monkeypatch.setattr(container, 'MAX_VIDEO_FRAMES', 9)
    for name in 'v.mp4', 'v.ts':
        with pytest.raises(UnreadableVideoError, match='limit of 9 frames'):
            count_frames(encode(tmp_path / name, 10))


def test_bad_indices_and_odd_names(tmp_path, monkeypatch):
    encode(tmp_path / 'v.mp4', 5).rename(tmp_path / 'take:1 é%d.mp4')
    monkeypatch.chdir(tmp_path)
    for index in -1, 5:
        with pytest.raises(IndexError, match=f'frames 0 to 4, and no frame {index}'):
            read_frames('take:1 é%d.mp4', [0, index])
    for indices in [], [0.5], 3:
        with pytest.raises(ValueError, match='whole frame indices'):
            read_frames('take:1 é%d.mp4', indices)


def test_a_replaced_file_is_counted_anew(tmp_path):
    for count in 5, 7:
        assert count_frames(encode(tmp_path / 'v.wmv', count, 'wmv2')) == count


@pytest.mark.parametrize('width', [64, 70])
@pytest.mark.parametrize(
    'tags',
    [
        dict(colorspace='bt709'),
        dict(color_range='pc'),
        dict(colorspace='bt2020nc', color_primaries='bt2020', color_trc='arib-std-b67'),
    ],
)
def test_colour_tags_are_honoured(tmp_path, tags, width):
    path = encode(tmp_path / 'v.mp4', 3, options=tags, size=(width, 48))
    truth = assert_reads_exactly(path, np.random.default_rng(0))
    untagged = encode(tmp_path / 'untagged.mp4', 3, size=(width, 48))
    assert not np.array_equal(truth, plain_decode(untagged))


def test_metadata_that_is_not_utf8_changes_nothing(tmp_path):
    clean, odd = encode(tmp_path / 'clean.mp4'), tmp_path / 'odd.mp4'
    odd.write_bytes(clean.read_bytes().replace(b'VideoHandler', b'Vid\xe9oHandler'))
    assert odd.read_bytes() != clean.read_bytes()
    assert np.array_equal(read_frames(odd, [0, 29]), read_frames(clean, [0, 29]))
