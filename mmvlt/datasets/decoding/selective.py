"""Decode only the packets that the wanted frames depend on."""

from collections.abc import Iterator

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType

from .index import FrameIndex
from .packets import can_skip_unreferenced, video_packets


class WrongIndexError(Exception):
    """The decoder did not do what the index predicted."""


def decode_selected(
    container: InputContainer,
    stream: av.VideoStream,
    index: FrameIndex,
    wanted: list[int],
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Yield the ``wanted`` frames, which are sorted and distinct, with their numbers.

    Raises:
        WrongIndexError: What was yielded before is then not to be trusted either.
    """
    missing = set(wanted)
    packets = enumerate(video_packets(container, stream))
    held = set(index.packet[wanted].tolist())
    previous = -1
    try:
        for first, last in _runs(index, wanted):
            entered = first == 0
            for frame in _decode_run(stream, packets, first, last, held):
                number = -1 if frame.pts is None else int(index.frame[frame.pts])
                if first and 0 <= number < index.frame[first]:
                    continue  # It leads the key frame, and lacks its references.
                # Containers also mark as key what is no full picture.
                entered = entered or (
                    frame.pts == first
                    and frame.key_frame
                    and frame.pict_type == PictureType.I
                )
                if not entered or number <= previous or frame.is_corrupt:
                    raise WrongIndexError
                previous = number
                if number in missing:
                    missing.remove(number)
                    yield number, frame
    except av.FFmpegError as error:
        raise WrongIndexError from error
    if missing:
        raise WrongIndexError


def _runs(index: FrameIndex, wanted: list[int]) -> list[list[int]]:
    """The first and last packet of each stretch that has to be decoded."""
    runs: list[list[int]] = []
    spans = np.stack([index.entry[wanted], index.packet[wanted]], axis=1)
    for first, last in spans.tolist():
        if runs and first <= runs[-1][1]:
            runs[-1][1] = max(runs[-1][1], last)
        else:
            runs.append([first, last])
    return runs


def _decode_run(
    stream: av.VideoStream,
    packets: Iterator[tuple[int, av.Packet]],
    first: int,
    last: int,
    held: set[int],
) -> Iterator[av.VideoFrame]:
    """Decode packets ``first`` to ``last``. A frame's ``pts`` is its packet's number."""
    decoder = stream.codec_context
    skips = can_skip_unreferenced(stream)
    # These may change their parameters at one key frame and not repeat them at the next.
    remembers = decoder.name in ('h264', 'hevc', 'mpeg4')
    for number, packet in packets:
        if number < first:
            if remembers and packet.is_keyframe:
                decoder.skip_frame = 'ALL'  # Headers only.
                decoder.decode(packet)
            continue
        if number == first and decoder.is_open:
            decoder.flush_buffers()
        needed = number in held or number == first
        decoder.skip_frame = 'NONREF' if skips and not needed else 'DEFAULT'
        packet.pts, packet.dts = number, None
        yield from decoder.decode(packet)
        if number == last:
            break
    yield from decoder.decode(None)
    decoder.flush_buffers()
