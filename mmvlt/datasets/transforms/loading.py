"""Pipeline steps that open a video and decode its sampled frames."""

import os
from collections.abc import Callable, Sequence
from itertools import takewhile

import numpy as np
from mmaction.datasets.transforms import FormatShape
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform
from mmengine.dataset import Compose
from mmengine.fileio import FileClient

from ..decoding import UnreadableVideoError, Video
from .geometry import Replay, can_replay


# MMAction2's inferencer finds these two steps by 'Init' and 'Decode' in their names.
@TRANSFORMS.register_module()
class VideoInit(BaseTransform):
    """Count the frames of a video, in place of ``DecordInit``.

    Required keys: ``filename``, or ``array``, uint8 ``[T, H, W, 3]`` RGB.
    Added keys: ``total_frames``; for a file, ``video_reader`` and ``avg_fps``.

    Args:
        io_backend: The name of an mmengine file backend.
        **kwargs: Its arguments.
    """

    def __init__(self, io_backend: str = 'disk', **kwargs: object) -> None:
        self.io_backend = io_backend
        self.kwargs = kwargs
        self._client: FileClient | None = None

    def transform(self, results: dict) -> dict:
        if 'array' in results:
            array = np.asarray(results['array'])
            if array.dtype != np.uint8 or array.ndim != 4 or array.shape[-1] != 3:
                raise ValueError(
                    f'Expected uint8 frames [T, H, W, 3], not {array.dtype} '
                    f'{list(array.shape)}.'
                )
            if not array.size:
                raise ValueError(f'The array {list(array.shape)} holds no frames.')
            defaults = dict(start_index=0, modality='RGB')
            return {**defaults, **results, 'array': array, 'total_frames': len(array)}
        video = self._open(os.fspath(results['filename']))
        results.update(video_reader=video, total_frames=video.count, avg_fps=video.fps)
        return results

    def _open(self, name: str) -> Video:
        if not os.path.splitext(name)[1] and not os.path.isfile(name):
            name += '.mp4'  # As `DecordInit` does; some stock lists rely on it.
        if self.io_backend == 'disk':
            return Video(name)
        self._client = self._client or FileClient(self.io_backend, **self.kwargs)
        try:
            content = self._client.get(name)
        except OSError as error:
            raise UnreadableVideoError(f'Cannot read {name}: {error}.') from error
        return Video(name, bytes(content or b''))

    def __repr__(self) -> str:
        return f'{type(self).__name__}(io_backend={self.io_backend!r})'


@TRANSFORMS.register_module()
class VideoDecode(BaseTransform):
    """Decode each distinct frame of ``frame_inds`` once, in place of ``DecordDecode``.

    Required keys: ``frame_inds``, ``total_frames``, and ``video_reader`` or ``array``.
    Added keys: ``imgs``, ``original_shape``, ``img_shape``.
    """

    _steps: Sequence[Callable] = ()
    _as_array = False

    def transform(self, results: dict) -> dict:
        results['frame_inds'] = np.ravel(results['frame_inds'])
        finish = Replay(self._steps, results)
        if 'array' in results:
            images = np.stack(
                [finish(results['array'][i]) for i in results['frame_inds']]
            )
        else:
            images = _read(results.pop('video_reader'), results, finish)
        results['imgs'] = images if self._as_array else list(images)
        return results

    def __repr__(self) -> str:
        return f'{type(self).__name__}({", ".join(map(repr, self._steps))})'


def _read(video: Video, results: dict, finish: Replay) -> np.ndarray:
    sampled = video.count
    try:
        images = video.read(results['frame_inds'], finish)
        if video.count == sampled:
            return images
    except IndexError:
        if video.count == sampled:
            raise
    # Decoding has shown the count to be wrong: spread the indices over the true one.
    indices = results['frame_inds'].astype(np.int64) * video.count // sampled
    results.update(frame_inds=indices, total_frames=video.count)
    return video.read(indices, finish)


def build_pipeline(steps: Sequence[dict | Callable]) -> Compose:
    """``Compose(steps)``, with the resizes, crops and flips done while decoding.

    ``VideoDecode`` takes over the stock ones that directly follow it. The result is the
    same, but each distinct frame is worked on once, and one is held at full size.
    """
    built = Compose(steps).transforms
    for at, step in enumerate(built):
        if type(step) is VideoDecode and not step._steps:
            decode = VideoDecode()
            decode._steps = list(takewhile(can_replay, built[at + 1 :]))
            rest = built[at + 1 + len(decode._steps) :]
            # `FormatShape` would copy a list into the array that it came from.
            decode._as_array = bool(rest) and type(rest[0]) is FormatShape
            return Compose([*built[:at], decode, *rest])
    return Compose(built)
