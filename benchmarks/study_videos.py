"""The study's videos: the demo's discs, on paths that turn."""

from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from mmaction.registry import TRANSFORMS

from mmvlt.apis.demo.videos import write_discs
from mmvlt.datasets.decoding import Video

SIDE = 24
PER_CLASS = dict(train=200, val=50, test=50)
_HEADINGS = ('east', 'south', 'west', 'north')
# In quarter turns, clockwise. East then south, and south then east, are two classes.
_TURNS = ((), (1,), (-1,), (1, -1), (-1, 1))
CLASSES = [np.cumsum([first, *turns]) % 4 for first, turns in product(range(4), _TURNS)]
_WOBBLE = np.radians(18)  # Of the whole path, and again of each leg.
_SHORTEST_LEG = 0.05


def draw_path(legs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Positions ``[frames, 2]``. A short leg falls between the frames of a short clip."""
    shares = _SHORTEST_LEG + rng.dirichlet([2] * len(legs)) * (
        1 - _SHORTEST_LEG * len(legs)
    )
    times = np.linspace(0, 1, rng.integers(40, 57))
    spent = (times[:, None] - (shares.cumsum() - shares)).clip(0, shares)
    angles = (
        legs * np.pi / 2 + rng.normal(0, _WOBBLE) + rng.normal(0, _WOBBLE, len(legs))
    )
    return rng.uniform(14, 24) * spent @ np.stack([np.cos(angles), np.sin(angles)], 1)


def write_videos(folder: Path, seed: int) -> None:
    """Speed, position, colour, background and the moments of the turns tell nothing."""
    if (folder / 'complete').exists():
        return
    rng = np.random.default_rng(seed)
    for split, legs in product(PER_CLASS, CLASSES):
        name = '-'.join(_HEADINGS[leg] for leg in legs)
        for number in range(PER_CLASS[split]):
            centres = rng.uniform(0, SIDE, (4, 2)) + draw_path(legs, rng)[:, None]
            ground = cv2.resize(rng.uniform(0, 90, (4, 4, 3)), (SIDE, SIDE))
            file = folder / split / name / f'{number:03}.mp4'
            write_discs(file, centres, 3.5, rng.uniform(170, 255, 3), ground)
    (folder / 'complete').touch()


@cache
def _decoded(file: str) -> np.ndarray:
    return np.stack(list(Video(file)))


@TRANSFORMS.register_module()
class KeepDecoded:
    """Decode a file once for all runs: with so small a network, that is most of a step."""

    def __call__(self, results: dict) -> dict:
        return {**results, 'array': _decoded(results['filename'])}
