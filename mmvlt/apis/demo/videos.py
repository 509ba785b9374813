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


def write_discs(
    file: Path,
    centres: np.ndarray,
    radius: float,
    colour: np.ndarray,
    ground: np.ndarray,
) -> None:
    """Film discs at ``centres`` ``[frames, discs, 2]`` on a square ``ground``.

    The ground wraps around, so that a position tells nothing.
    """
    side = len(ground)
    # [frames, discs, axes, side]
    squares = ((np.arange(side) - centres[..., None] + side / 2) % side - side / 2) ** 2
    nearest = (squares[:, :, 0, None] + squares[:, :, 1, :, None]).min(axis=1) ** 0.5
    cover = np.clip(radius - nearest, 0, 1)[..., None]
    file.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(
        str(file), cv2.VideoWriter.fourcc(*'mp4v'), 24, (side, side)
    )
    if not writer.isOpened():
        raise OSError(f'{file} cannot be written.')
    for frame in (cover * colour + (1 - cover) * ground).astype(np.uint8):
        writer.write(frame)
    writer.release()


def write_video(file: Path, motion: str, rng: np.random.Generator) -> None:
    """Discs that slide together. No single frame tells how."""
    start = rng.uniform(0, SIDE, 2) + np.array([[0, 0], [SIDE / 2, SIDE / 2]])
    colour = rng.uniform(200, 255, 3)
    axis, distance = MOTIONS[motion]
    travel = np.multiply(axis, distance * rng.uniform(0.9, 1.1) * rng.choice([-1, 1]))
    times = np.linspace(0, 1, rng.integers(*_FRAMES))[:, None, None]
    write_discs(
        file, start + times * travel, _RADIUS, colour, np.zeros((SIDE, SIDE, 3))
    )


def write_videos(folder: Path, per_class: dict[str, int], seed: int = 0) -> None:
    """Write ``folder/SPLIT/MOTION/*.mp4``, with ``per_class[SPLIT]`` in each."""
    rng = np.random.default_rng(seed)
    for split, count in per_class.items():
        for motion in MOTIONS:
            for number in range(count):
                write_video(folder / split / motion / f'{number:03}.mp4', motion, rng)
