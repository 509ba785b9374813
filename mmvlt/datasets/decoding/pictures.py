"""Turn decoded frames into upright RGB arrays."""

import av
import numpy as np
from av.video.reformatter import VideoReformatter


class Upright:
    """Convert the frames of a video to the size and orientation of its first."""

    def __init__(self, first: av.VideoFrame) -> None:
        self._size = first.width, first.height
        self._reformatter = VideoReformatter()
        matrix = first.side_data.get('DISPLAYMATRIX')
        # A pixel at (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = (
            (1, 0, 0, 0, 1)
            if matrix is None
            else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        )
        self._transposed = abs(b) > abs(a)
        down, across = (b, c) if self._transposed else (d, a)
        self._steps = (-1 if down < 0 else 1), (-1 if across < 0 else 1)

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """``[H, W, 3]`` uint8, as a view that may be strided or read-only."""
        rgb = self._reformatter.reformat(frame, *self._size, 'rgb24', threads=1)
        image = rgb.to_ndarray()
        if self._transposed:
            image = image.swapaxes(0, 1)
        return image[:: self._steps[0], :: self._steps[1]]
