"""Videos for tests, and the plain sequential decode that they are held to."""

from fractions import Fraction

import av
import numpy as np


def pictures(count, size=(64, 48), seed=0):
    """A drifting texture, so that frames all differ and encoders predict them."""
    rng = np.random.default_rng(seed)
    width, height = size
    texture = rng.integers(0, 256, (height // 8 + 1, width // 8 + 1, 3), np.uint8)
    texture = texture.repeat(8, 0).repeat(8, 1)[:height, :width]
    for number in range(count):
        image = np.roll(texture, (number // 2, number), (0, 1))
        image[:8, :8] = number * 5 % 256
        yield image


def encode(
    path, count=30, codec='libx264', options=None, *, size=(64, 48), times=None,
    muxer=None, rotation=None, images=None,
):  # fmt: skip
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), 'w', container_options=muxer or {}) as container:
        stream = container.add_stream(codec, 25, options=options or {})
        stream.width, stream.height = size
        stream.pix_fmt = 'yuvj420p' if codec == 'mjpeg' else 'yuv420p'
        stream.codec_context.thread_count = 1
        if rotation:
            stream.set_display_rotation(*rotation)
        for number, image in enumerate(images or pictures(count, size)):
            frame = av.VideoFrame.from_ndarray(image, 'rgb24')
            frame.pts = number if times is None else int(times[number])
            frame.time_base = Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remux(sources, path, edit=lambda packets: packets):
    """Join the sources' packets end to end, let ``edit`` change them, and write them."""
    packets, end = [], 0
    inputs = [av.open(str(source)) for source in sources]
    for container in inputs:
        own = [packet for packet in container.demux(video=0) if packet.size]
        shift = end - own[0].dts if packets else 0
        for packet in own:
            packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
        end = max(packet.pts + packet.duration for packet in own)
        packets += own
    with av.open(str(path), 'w') as container:
        stream = container.add_stream_from_template(inputs[0].streams.video[0])
        for packet in edit(packets):
            packet.stream = stream
            container.mux(packet)
    return path


def plain_decode(path):
    """``[frames, H, W, 3]``, at the first frame's size and turned by its angle."""
    images = []
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for frame in container.decode(video=0):
            if not images:
                size = dict(width=frame.width, height=frame.height)
                turns = round(frame.rotation / 90)
            rgb = frame.to_ndarray(format='rgb24', threads=1, **size)
            images.append(np.rot90(rgb, turns))
    return images
