"""Check one video, or write a small copy of it that decodes fast."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from ...datasets.decoding import UnreadableVideoError, Video
from ...engine.files import replacing

_FOLDER_FPS = 12  # Something-Something's.
# Short groups of pictures, so that a sampled frame is never far from a key frame.
# Three of four frames are B-frames that nothing refers to, which the decoder skips.
_X264 = {
    'preset': 'veryfast',
    'tune': 'fastdecode',
    'crf': '21',
    'x264-params': 'keyint=12:bframes=3:b-adapt=0:b-pyramid=none',
}


class Outcome(NamedTuple):
    frames: int = 0
    problem: str = ''


def check_or_copy(source: Path, target: Path | None, short_side: int | None) -> Outcome:
    """Without a ``target``, read the source's first and last frames."""
    try:
        if target is None or short_side is None:
            return Outcome(_check(source))
        # A copy is whole or absent, so one that is newer than its source is done.
        if not target.exists() or target.stat().st_mtime < source.stat().st_mtime:
            write_copy(source, target, short_side)
        return Outcome()
    except UnreadableVideoError as error:
        return Outcome(problem=str(error))


def _frame_files(folder: Path) -> list[Path]:
    files = sorted(folder.glob('[0-9]*.jpg'))
    if not files:
        raise UnreadableVideoError(f'Cannot read {folder}: it has no frames.')
    first = int(files[0].name != '00000.jpg')
    for number, file in enumerate(files, first):
        if file.name != f'{number:05}.jpg':
            raise UnreadableVideoError(
                f'Cannot read {folder}: it lacks frame {number}.'
            )
    return files


def _check(source: Path) -> int:
    if source.is_dir():
        files = _frame_files(source)
        for file in files[0], files[-1]:
            _check(file)
        return len(files)
    video = Video(source)
    video.read([0, video.count - 1])
    return video.count


def write_copy(source: Path, target: Path, short_side: int) -> None:
    """Write every frame of a video or of a folder, upright and never enlarged."""
    images: Iterator[np.ndarray]
    if source.is_dir():
        images = (Video(file).read([0])[0] for file in _frame_files(source))
        rate = Fraction(_FOLDER_FPS)
    else:
        video = Video(source)
        images, rate = iter(video), Fraction(video.fps).limit_denominator(1001)
    first = next(images)
    scale = min(1, short_side / min(first.shape[:2]))
    # H.264 stores colour at half size, so both sides are even.
    height, width = (max(2, 2 * round(side * scale / 2)) for side in first.shape[:2])
    target.parent.mkdir(parents=True, exist_ok=True)
    reformatter = av.video.reformatter.VideoReformatter()
    with replacing(target) as draft, av.open(draft.absolute(), 'w', 'mp4') as container:
        stream = container.add_stream('libx264', rate, options=_X264)
        stream.width, stream.height, stream.pix_fmt = width, height, 'yuv420p'
        stream.codec_context.thread_count = 1
        for number, image in enumerate(itertools.chain([first], images)):
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(image, 'rgb24'),
                width,
                height,
                'yuv420p',
                dst_colorspace='ITU601',
                dst_color_range='MPEG',
                interpolation='BICUBIC',
                threads=1,
            )
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
