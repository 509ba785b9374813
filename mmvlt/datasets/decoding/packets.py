"""What a packet's first bytes tell about its picture, for the common codecs."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial

import av
from av.container import InputContainer


class Holds(Enum):
    NOTHING = auto()
    PICTURE = auto()
    B_PICTURE = auto()  # MPEG-4 only: shown before the picture decoded ahead of it.
    UNKNOWN = auto()  # Only decoding tells.


_VOP = b'\x00\x00\x01\xb6'  # Starts an MPEG-4 picture; the next starts its format.
_VOL = re.compile(b'\x00\x00\x01[\x20-\x2f](.*?)(?=\x00\x00\x01|\\Z)', re.DOTALL)
# An MPEG-4 picture this short may be a "not coded" marker, which gives no frame.
_SHORTEST_VOP = 10


def video_packets(
    container: InputContainer, stream: av.VideoStream
) -> Iterator[av.Packet]:
    """The stream's packets in decoding order, with at most one picture in each."""
    packets = (packet for packet in container.demux(stream) if packet.size)
    decoder = stream.codec_context
    if decoder.name == 'mpeg4' and re.search(
        rb'DivX\d+(b|Build)\d+p', decoder.extradata or b''
    ):
        # DivX and Xvid pack a B-frame into the packet of the frame before it.
        unpack = av.BitStreamFilterContext('mpeg4_unpack_bframes', stream)
        return (each for packet in packets for each in unpack.filter(packet))
    return packets


def packet_reader(stream: av.VideoStream) -> Callable[[av.Packet], Holds] | None:
    """The function that tells what a packet holds, if this codec has one."""
    decoder = stream.codec_context
    name, header = decoder.codec.canonical_name, decoder.extradata or b''
    if name in ('h264', 'hevc'):
        # Interlaced: a packet may be half a frame.
        if decoder.field_order > 1:
            return None
        at = 4 if name == 'h264' else 21
        if header[:1] == b'\x01' and len(header) > at:
            return partial(_nal_units, name == 'hevc', (header[at] & 3) + 1)
        return _one_picture  # FFmpeg's parser has cut the stream at pictures.
    if name == 'av1' or decoder.codec.intra_only:
        return _one_picture
    if name == 'mpeg4':
        return partial(_mpeg4, set(_VOL.findall(header)))
    return {'vp8': _vp8, 'vp9': _vp9}.get(name)


def can_skip_unreferenced(stream: av.VideoStream) -> bool:
    """Whether frames that the decoder calls unreferenced truly are."""
    decoder = stream.codec_context
    if decoder.name == 'hevc':
        # With temporal layers, a higher layer may still refer to such a frame.
        header = decoder.extradata or b''
        return header[:1] == b'\x01' and len(header) > 21 and header[21] >> 3 & 7 == 1
    return decoder.name in ('h264', 'mpeg4')


def _one_picture(packet: av.Packet) -> Holds:
    return Holds.PICTURE


def _nal_units(hevc: bool, prefix: int, packet: av.Packet) -> Holds:
    data, at = memoryview(packet), 0
    while at + prefix < len(data):
        first = data[at + prefix]
        kind = first >> 1 & 63 if hevc else first & 31
        if hevc and 16 <= kind <= 18:  # A splice, which drops the frames that lead it.
            break
        if kind < 32 if hevc else kind in (1, 5):
            return Holds.PICTURE
        at += prefix + int.from_bytes(data[at : at + prefix], 'big')
    return Holds.UNKNOWN


def _mpeg4(formats: set[bytes], packet: av.Packet) -> Holds:
    data = bytes(packet)
    start = data.find(_VOP)
    if start < 0:
        return Holds.NOTHING if len(data) == 1 else Holds.UNKNOWN  # Encoder delay.
    if start:
        # A change of format makes the decoder drop the frame that it holds back.
        formats.update(_VOL.findall(data, 0, start))
    if (
        len(formats) > 1
        or data.rfind(_VOP) > start
        or len(data) - start < _SHORTEST_VOP
    ):
        return Holds.UNKNOWN
    return Holds.B_PICTURE if data[start + 4] >> 6 == 2 else Holds.PICTURE


def _vp8(packet: av.Packet) -> Holds:
    shown = memoryview(packet)[0] & 0x10
    return Holds.PICTURE if shown else Holds.UNKNOWN


def _vp9(packet: av.Packet) -> Holds:
    data = memoryview(packet)
    first = data[0] << 1 if data[0] & 0x30 == 0x30 else data[0]  # Profile 3 adds a bit.
    shown = first & 0b1010  # show_existing_frame or show_frame
    superframe = data[-1] & 0xE0 == 0xC0  # Hidden frames, then a shown one.
    return Holds.PICTURE if shown or superframe else Holds.UNKNOWN
