"""A trained model as a function from videos to classes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import torch
from mmengine import Config
from mmengine.device import get_device
from mmengine.runner import autocast

from ...datasets import UnreadableVideoError, temporal_pack_collate
from ...evaluation.cascade import Cascade, margin
from ...evaluation.scores import probabilities
from ..methods import known_counts
from ..trained import load_trained
from .counts import count_chooser
from .frozen import freeze
from .reader import Reader, Source, Videos, list_videos

_CASCADE_VIDEOS = 64  # So many go through a cascade together, to fill its later passes.


@dataclass(frozen=True)
class Prediction:
    video: str | None  # None for an array.
    scores: np.ndarray  # [classes], as the config's test gives them.
    classes: Sequence[str]
    passes: tuple[int, ...]  # The frames of each pass. The last gave the scores.

    @property
    def label(self) -> int:
        return int(self.scores.argmax())

    @property
    def name(self) -> str:
        return self.classes[self.label]

    def top(self, k: int = 5) -> list[tuple[str, float]]:
        """The best classes and their scores."""
        best = np.argsort(-self.scores, kind='stable')[:k]
        return [(self.classes[i], float(self.scores[i])) for i in best]

    def __repr__(self) -> str:
        return f'Prediction({self.video!r}, top={self.top(1)}, passes={self.passes})'


Result = Prediction | UnreadableVideoError


class Predictor:
    """Score videos with the pipeline and views of the config's test.

    Its ``model`` is frozen: to use other weights, make another predictor.

    Args:
        config: A config, its file or a shipped one's name. A stock one is converted.
        checkpoint: A path or URL.
        device: By default a GPU, if there is one.
    """

    def __init__(
        self,
        config: Config | str | PathLike,
        checkpoint: str | PathLike,
        device: str | torch.device | None = None,
    ) -> None:
        trained = load_trained(config, checkpoint)
        self.model = trained.model.to(device or get_device())
        self.classes = trained.classes
        self._reader = Reader(trained.test_set)
        self._counts = known_counts(trained.cfg)
        self._half = bool((trained.cfg.get('test_cfg') or {}).get('fp16'))
        if not self._half:  # In half precision, folding would change the scores.
            freeze(self.model)

    def __call__(
        self,
        videos: Videos,
        frames: int | str | Cascade | None = None,
        *,
        fps: float | None = None,
    ) -> list[Prediction]:
        """A prediction for each video, in order.

        Args:
            videos: A file, a folder, uint8 RGB frames ``[T, H, W, 3]``, or a list of them.
            frames: A number; a rate such as ``'4/s'``, kept within the trained range;
                ``'all'`` up to the longest trained count, or ``'all:64'``; or a cascade.
                By default, the count in the config's test pipeline.
            fps: The frame rate of arrays, which a rate needs.
        """
        predictions = []
        for result in self.stream(list_videos(videos), frames, fps=fps):
            if isinstance(result, UnreadableVideoError):
                raise result
            predictions.append(result)
        return predictions

    def stream(
        self,
        videos: Sequence[Source],
        frames: int | str | Cascade | None = None,
        *,
        fps: float | None = None,
    ) -> Iterator[Result]:
        """Yield each file's or array's prediction as it is ready, or its error."""
        if not isinstance(frames, Cascade):
            own = self._reader.sampler.frames[-1]
            yield from self._pass(videos, own if frames is None else frames, fps)
            return
        for start in range(0, len(videos), _CASCADE_VIDEOS):
            yield from self._cascade(
                videos[start : start + _CASCADE_VIDEOS], frames, fps
            )

    def _cascade(
        self, videos: Sequence[Source], cascade: Cascade, fps: float | None
    ) -> Iterable[Result]:
        results: dict[int, Result] = {}
        waiting = list(range(len(videos)))
        for made, count in enumerate(cascade.counts, 1):
            scored = zip(
                waiting,
                self._pass([videos[i] for i in waiting], count, fps),
                strict=True,
            )
            waiting = []
            for i, result in scored:
                if isinstance(result, Prediction):
                    result = replace(result, passes=tuple(cascade.counts[:made]))
                    if margin(self._probabilities(result.scores)) < cascade.threshold:
                        waiting.append(i)
                results[i] = result
        return results.values()

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        head = self.model.cls_head.stock
        return (
            scores
            if head.average_clips == 'prob'
            else probabilities(scores, head.multi_class)
        )

    def _pass(
        self, videos: Sequence[Source], frames: int | str, fps: float | None
    ) -> Iterator[Result]:
        samples = self._reader(videos, count_chooser(frames, self._counts), fps)
        batch: list[tuple[Source, dict]] = []
        for video, sample in zip(videos, samples, strict=True):
            if isinstance(sample, UnreadableVideoError):
                yield from self._score(batch)
                yield sample
                continue
            shapes = [each['inputs'].shape for _, each in [*batch, (video, sample)]]
            too_many = sum(shape[0] for shape in shapes) > self.model.frames_per_pass
            if too_many or shapes[0][1:] != shapes[-1][1:]:
                yield from self._score(batch)
            batch.append((video, sample))
        yield from self._score(batch)

    def _score(self, batch: list[tuple[Source, dict]]) -> list[Prediction]:
        """Score the batch, and empty it."""
        if not batch:
            return []
        videos, samples = zip(*batch, strict=True)
        batch.clear()
        with torch.no_grad(), autocast(enabled=self._half):
            scored = self.model.test_step(temporal_pack_collate(samples))
        return [
            Prediction(
                video if isinstance(video, str) else None,
                each.pred_score.float().cpu().numpy(),
                self.classes,
                tuple(each.frame_counts),
            )
            for video, each in zip(videos, scored, strict=True)
        ]
