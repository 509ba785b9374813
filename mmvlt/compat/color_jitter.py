"""``ColorJitter`` adds a negative int to uint8 hues, an error under NumPy 2.

Unnecessary with an MMAction2 after 1.2.0 that widens the hues first.
"""

import cv2
import numpy as np


def _turn_hue(img: np.ndarray, factor: float) -> np.ndarray:
    hsv = cv2.cvtColor(img.clip(0, 255).astype(np.uint8), cv2.COLOR_RGB2HSV)
    # OpenCV's hue circle has 180 steps; 255 steps per unit is the stock strength.
    hsv[..., 0] = (hsv[..., 0].astype(np.int16) + int(factor * 255)) % 180
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).astype(np.float32)


def mend() -> None:
    from mmaction.datasets.transforms import ColorJitter

    ColorJitter.adjust_hue = staticmethod(_turn_hue)
