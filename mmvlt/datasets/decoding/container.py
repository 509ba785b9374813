"""Open a file's video stream, or say why it cannot be read."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

MAX_PIXELS = 8192 * 4320
MAX_VIDEO_FRAMES = 1_000_000
# FFmpeg counts row padding against its own limit, which stops it from allocating.
_DECODER_OPTIONS = {'max_pixels': str(MAX_PIXELS * 9 // 8)}
_DAMAGED = 'it is damaged, truncated or no video'


class UnreadableVideoError(ValueError):
    """A video is missing, damaged or past a limit. The message names it."""


class Source(NamedTuple):
    """A file on disk, or the ``content`` that a file backend fetched for it."""

    name: str
    content: bytes | None = None

    def error(self, cause: str) -> UnreadableVideoError:
        return UnreadableVideoError(f'Cannot read {self.name}: {cause}.')

    def check_frame_count(self, count: int) -> None:
        if count > MAX_VIDEO_FRAMES:
            raise self.error(f'it is over the limit of {MAX_VIDEO_FRAMES:,} frames')

    def check_frame_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise self.error(
                f'its frames of {width} x {height} are over the limit of '
                f'{MAX_PIXELS:,} pixels'
            )


@contextmanager
def open_stream(source: Source) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Yield the first video stream. FFmpeg's errors in the block get the file's name."""
    try:
        size, declared = _sizes(source)
        if declared > size:
            raise source.error(f'it is truncated, at {size:,} of {declared:,} bytes')
        # An absolute path is never taken for a URL, and a playlist cannot follow one.
        with av.open(
            os.path.abspath(source.name)
            if source.content is None
            else io.BytesIO(source.content),
            'r',
            options={'protocol_whitelist': 'file', **_DECODER_OPTIONS},
        ) as container:
            yield container, _choose_stream(source, container, size)
    except (av.InvalidDataError, av.EOFError) as error:
        raise source.error(_DAMAGED) from error
    except (av.FFmpegError, OSError) as error:
        raise source.error(error.strerror or str(error)) from error


def _choose_stream(
    source: Source, container: InputContainer, size: int
) -> av.VideoStream:
    videos = [
        stream
        for stream in container.streams.video
        if not stream.disposition & Disposition.attached_pic  # An audio file's cover.
    ]
    if not videos and not container.streams.audio:
        raise source.error(_DAMAGED)
    if not videos or container.format.name == 'tty':  # FFmpeg can render text files.
        raise source.error('it has no video stream')
    stream = videos[0]
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    decoder = stream.codec_context
    if decoder is None:
        raise source.error('FFmpeg has no decoder for its codec')
    source.check_frame_size(decoder.width, decoder.height)
    # AVI's header counts ticks of the clock, which may be far more than frames.
    source.check_frame_count(len(stream.index_entries))
    if 'mp4' in container.format.name and len(stream.index_entries):
        last = stream.index_entries[-1]
        if last.pos + last.size > size:
            raise source.error(f'it is truncated, at {size:,} bytes')
    decoder.options = dict(_DECODER_OPTIONS)
    decoder.thread_count = 1  # The loader's workers are the parallelism.
    return stream


def _sizes(source: Source) -> tuple[int, int]:
    """The bytes that the file has, and those that its header promises."""
    if source.content is not None:
        size, declared = len(source.content), _declared_size(io.BytesIO(source.content))
    else:
        status = os.stat(source.name)
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for ever.
            raise source.error('it is no regular file')
        with open(source.name, 'rb') as file:
            size, declared = status.st_size, _declared_size(file)
    if not size:
        raise source.error('it is empty')
    return size, declared


def _declared_size(file: BinaryIO) -> int:
    """The size by an AVI or Matroska header, which FFmpeg does not hold a file to.

    A file written as a stream leaves it open, with all bits set. That gives 0.
    """
    head = file.read(128)
    if head.startswith(b'RIFF') and head[4:8] != b'\xff' * 4:
        return int.from_bytes(head[4:8], 'little') + 8
    if head.startswith(b'\x1a\x45\xdf\xa3'):
        _, found, rest = head.partition(b'\x18\x53\x80\x67')  # The Segment element.
        if found and rest:
            width = 9 - rest[0].bit_length()  # Leading zeros give the number's width.
            mask = (1 << 7 * width) - 1
            length = int.from_bytes(rest[:width], 'big') & mask
            return 0 if length == mask else len(head) - len(rest) + width + length
    return 0
