"""Find which packet gives which frame, without decoding."""

from array import array
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from .container import Source
from .packets import Holds, packet_reader, video_packets

# No codec shows a frame further from its place in the stream. Timestamps that say so
# have jumped, as where files were joined.
_MOST_REORDERING = 32


class FrameIndex(NamedTuple):
    """Packets are numbered in decoding order, and frames in the order shown."""

    packet: np.ndarray  # [frames] the packet that holds each frame
    entry: np.ndarray  # [frames] the key packet from which it can be decoded
    frame: np.ndarray  # [packets] the frame of each packet, or -1


def build_index(
    source: Source, container: InputContainer, stream: av.VideoStream
) -> FrameIndex | None:
    """Read through the packets. ``None`` means that only decoding tells the frames."""
    read = packet_reader(stream)
    by_type = stream.codec_context.name == 'mpeg4'  # In AVI it has no true timestamps.
    certain, cut = read is not None, False
    times, shown, keys = array('q'), bytearray(), bytearray()
    anchors = 0
    for number, packet in enumerate(video_packets(container, stream)):
        source.check_frame_count(number + 1)
        cut = packet.is_corrupt
        holds = read(packet) if read else Holds.UNKNOWN
        time = packet.pts
        if by_type:
            # An I- or P-frame is held back until the B-frames after it are shown.
            anchors += holds is Holds.PICTURE
            time = (2 * anchors - (holds is Holds.B_PICTURE) << 32) + number
        if cut or time is None or holds is Holds.UNKNOWN:
            certain = False
        times.append(time or 0)
        # An edit list discards packets that later frames may still refer to.
        shown.append(holds is not Holds.NOTHING and not packet.is_discard)
        keys.append(packet.is_keyframe and holds is Holds.PICTURE)
    if cut:
        raise source.error('it is truncated in its last frame')
    if not (certain and any(shown) and keys[0]):
        return None
    index = _order(np.array(times), np.array(shown, bool), np.array(keys, bool))
    if index is not None and not by_type and stream.codec_context.has_b_frames:
        # A stream that reorders frames under rising timestamps has lost the true ones.
        reordered = (np.diff(times) < 0).any()
        return index if reordered and container.format.name != 'avi' else None
    return index


def _order(times: np.ndarray, shown: np.ndarray, keys: np.ndarray) -> FrameIndex | None:
    numbers = np.flatnonzero(shown)
    order = np.argsort(times[numbers], kind='stable')
    packet = numbers[order]
    frames = np.arange(len(packet))
    if (
        times[packet[0]] < times[0]  # It refers to frames from before the stream began.
        or (np.diff(times[packet]) == 0).any()
        or np.abs(order - frames).max() > _MOST_REORDERING
    ):
        return None
    # The last key frame *shown* at or before each frame: in an open group of pictures,
    # frames that follow a key packet but are shown before it need the group before.
    entry = np.maximum.accumulate(np.where(keys[packet], packet, 0))
    if (entry > packet).any():
        return None
    frame = np.full(len(times), -1)
    frame[packet] = frames
    return FrameIndex(packet, entry, frame)
