"""Video files whose classes differ only in motion."""

from pathlib import Path

import cv2
import numpy as np

# The axis along which the discs slide, and how many pixels over the whole video.
MOTIONS = {
    'horizontal_far': ((1, 0), 30.0),
    'horizontal_near': ((1, 0), 10.0),
    'vertical_far': ((0, 1), 30.0),
    'vertical_near': ((0, 1), 10.0),
}
SIDE = 32
_RADIUS = 5
_FRAMES = (32, 48)


def _draw(centres: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Discs on a dark ground that wraps around, so that a position tells nothing."""
    grid = np.stack(np.meshgrid(np.arange(SIDE), np.arange(SIDE)), axis=-1)
    offsets = (grid[:, :, None] - centres + SIDE / 2) % SIDE - SIDE / 2
    nearest = np.linalg.norm(offsets, axis=-1).min(axis=-1, keepdims=True)
    return (colour * np.clip(_RADIUS - nearest, 0, 1)).astype(np.uint8)


def write_video(file: Path, motion: str, rng: np.random.Generator) -> None:
    """Discs that slide together. No single frame tells how."""
    start = rng.uniform(0, SIDE, 2) + np.array([[0, 0], [SIDE / 2, SIDE / 2]])
    colour = rng.uniform(200, 255, 3)
    axis, distance = MOTIONS[motion]
    travel = np.multiply(axis, distance * rng.uniform(0.9, 1.1) * rng.choice([-1, 1]))
    file.parent.mkdir(parents=True, exist_ok=True)
    codec = cv2.VideoWriter.fourcc(*'mp4v')
    writer = cv2.VideoWriter(str(file), codec, 24, (SIDE, SIDE))
    if not writer.isOpened():
        raise OSError(f'{file} cannot be written.')
    for time in np.linspace(0, 1, rng.integers(*_FRAMES)):
        writer.write(_draw(start + time * travel, colour))
    writer.release()


def write_videos(folder: Path, per_class: dict[str, int], seed: int = 0) -> None:
    """Write ``folder/SPLIT/MOTION/*.mp4``, with ``per_class[SPLIT]`` in each."""
    rng = np.random.default_rng(seed)
    for split, count in per_class.items():
        for motion in MOTIONS:
            for number in range(count):
                write_video(folder / split / motion / f'{number:03}.mp4', motion, rng)
