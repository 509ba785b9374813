"""Count and read the frames of a video."""

import os
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache

import av
import numpy as np

from .container import Source, open_stream
from .index import build_index
from .pictures import Upright
from .selective import WrongIndexError, decode_selected

Finish = Callable[[np.ndarray], np.ndarray]


class Video:
    """A video whose frame ``i`` is the ``i``-th of a plain sequential decode, upright.

    It holds no open file, so it may be copied, pickled and taken across a fork.

    Args:
        path: The file, or only its name for messages if ``content`` is given.
        content: The file's bytes.

    Attributes:
        count: The number of frames. A read that finds the packets misleading mends it.
        fps: The average frame rate, or FFmpeg's guess where the file states none.
    """

    def __init__(self, path: str | os.PathLike, content: bytes | None = None) -> None:
        self._source = Source(os.fspath(path), content)
        with open_stream(self._source) as (container, stream):
            self.fps = float(stream.average_rate or stream.guessed_rate or 25)
            self._index = build_index(self._source, container, stream)
        self.count = (
            _decoded_count(self._source)
            if self._index is None
            else len(self._index.packet)
        )

    def __iter__(self) -> Iterator[np.ndarray]:
        """Every frame, as ``[H, W, 3]`` uint8 RGB."""
        upright = None
        for frame in _decode_all(self._source):
            upright = upright or Upright(frame)
            yield np.array(upright(frame), order='C')

    def read(
        self, indices: Sequence[int] | np.ndarray, finish: Finish = np.asarray
    ) -> np.ndarray:
        """The frames at ``indices``, in any order and with repeats: ``[n, H, W, 3]``.

        Args:
            finish: Applied once to each distinct frame as it is decoded, so that a
                resize holds one full-size frame at a time.
        """
        order = self._checked(indices)
        if self._index is not None:
            try:
                with open_stream(self._source) as (container, stream):
                    wanted = sorted({0, *order})  # The first sets the size.
                    frames = decode_selected(container, stream, self._index, wanted)
                    return _gather(frames, order, finish)
            except WrongIndexError:
                self._index, self.count = None, _decoded_count(self._source)
                self._checked(order)
        with closing(_decode_all(self._source)) as every:
            numbers = range(max(order) + 1)
            try:
                return _gather(zip(numbers, every, strict=False), order, finish)
            except EOFError:
                raise self._source.error('it changed while it was read') from None

    def _checked(self, indices: Sequence[int] | np.ndarray) -> list[int]:
        array = np.asarray(indices)
        if array.ndim != 1 or not array.size or array.dtype.kind not in 'iu':
            raise ValueError(
                f'Expected a list of whole frame indices, not {indices!r}.'
            )
        if (outside := array[(array < 0) | (array >= self.count)]).size:
            raise IndexError(
                f'{self._source.name} has frames 0 to {self.count - 1}, '
                f'and no frame {outside[0]}.'
            )
        return array.tolist()


def _gather(
    frames: Iterable[tuple[int, av.VideoFrame]], order: list[int], finish: Finish
) -> np.ndarray:
    places = defaultdict(list)
    for place, number in enumerate(order):
        places[number].append(place)
    images, upright = None, None
    for number, frame in frames:
        upright = upright or Upright(frame)
        if number in places:
            image = finish(upright(frame))
            if images is None:
                images = np.empty((len(order), *image.shape), image.dtype)
            for place in places.pop(number):
                images[place] = image
    if places or images is None:
        raise EOFError
    return images


def _decode_all(source: Source) -> Generator[av.VideoFrame]:
    with open_stream(source) as (container, stream):
        for count, frame in enumerate(container.decode(stream), 1):
            source.check_frame_count(count)
            source.check_frame_size(frame.width, frame.height)
            yield frame


def _decoded_count(source: Source) -> int:
    if source.content is None:
        file = os.stat(source.name)
        version = file.st_dev, file.st_ino, file.st_size, file.st_ctime_ns
        count = _remembered_count(source.name, version)
    else:
        count = sum(1 for _ in _decode_all(source))
    if not count:
        raise source.error('it has no frames')
    return count


@lru_cache(maxsize=65536)
def _remembered_count(path: str, version: tuple[int, ...]) -> int:
    return sum(1 for _ in _decode_all(Source(path)))


def count_frames(path: str | os.PathLike) -> int:
    """The number of frames that a plain sequential decode gives.

    Raises:
        UnreadableVideoError: With the file's name and the cause.
    """
    return Video(path).count


def read_frames(
    path: str | os.PathLike, indices: Sequence[int] | np.ndarray
) -> np.ndarray:
    """The frames at ``indices``, from 0, as uint8 ``[n, H, W, 3]``, RGB and upright.

    Raises:
        UnreadableVideoError: With the file's name and the cause.
        IndexError: The video has no such frame.
    """
    return Video(path).read(indices)
