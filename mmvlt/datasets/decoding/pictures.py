"""Turn decoded frames into upright RGB arrays."""

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter


class Upright:
    """Convert the frames of a video to the size and orientation of its first."""

    def __init__(self, first: av.VideoFrame) -> None:
        self._rgb = av.VideoFrame(first.width, first.height, 'rgb24')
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
        self._flips = [code for code, sign in enumerate((down, across)) if sign < 0]

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """``[H, W, 3]`` uint8, which the next call may overwrite."""
        rgb = self._rgb
        if rgb.width % 16:  # PyAV cannot write into such a frame.
            rgb = self._reformatter.reformat(
                frame, rgb.width, rgb.height, 'rgb24', threads=1
            )
        else:  # A new buffer for each frame costs as much as the conversion.
            self._reformatter.reformat_to(frame, rgb, threads=1)
        image: np.ndarray = rgb.to_ndarray()
        if self._transposed:
            image = cv2.transpose(image)
        for code in self._flips:
            image = cv2.flip(image, code)
        return image
