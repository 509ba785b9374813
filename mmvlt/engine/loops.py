"""Validation and test loops that score many frame counts in one pass."""

import copy
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmaction.registry import LOOPS
from mmengine.dist import is_main_process
from mmengine.runner import Runner, TestLoop, ValLoop

from ..config_tree import find_typed
from ..datasets.transforms.sampling import frame_counts
from ..evaluation import MultiFrameDeltaMetric
from ..evaluation.cost import count_gmacs
from ..models import VLTRecognizer
from .files import replacing


class _MultiFrame:
    """Hand ``frames`` to the pipeline's sampler, and write ``frames.json`` and scores."""

    runner: Runner
    evaluator: Any

    def __init__(
        self,
        runner: Runner,
        dataloader: dict,
        evaluator: Any,
        frames: int | Sequence[int],
        **kwargs: Any,
    ) -> None:
        counts = frame_counts(frames)
        dataloader = copy.deepcopy(dataloader)
        samplers = find_typed(dataloader, 'SampleSubvideos')
        if not samplers:
            raise ValueError(
                f'{type(self).__name__} needs a dataloader config with SampleSubvideos '
                'in its pipeline.'
            )
        for sampler in samplers:
            sampler['frames'] = counts
        super().__init__(runner, dataloader, evaluator, **kwargs)  # type: ignore[call-arg]
        self._metrics = [
            metric
            for metric in self.evaluator.metrics
            if isinstance(metric, MultiFrameDeltaMetric)
        ]
        for metric in self._metrics:
            metric.check_counts(counts)

    def _write_report(self, *folders: str, **more: Any) -> None:
        if not (self._metrics and is_main_process()):
            return
        report = {**self._metrics[0].report, **more}
        model = getattr(self.runner.model, 'module', self.runner.model)
        fixed = find_typed(self.runner.cfg.get('train_dataloader'), 'SampleSubvideos')
        # MutualNet samples one count too, and trains on others.
        if (
            type(model) is VLTRecognizer
            and fixed
            and len(counts := frame_counts(fixed[0]['frames'])) == 1
        ):
            report['trained_at'] = counts[0]
        scores = self._metrics[0].scores
        assert scores is not None
        if model.cls_head.stock.average_clips != 'prob':
            scores = scores.as_probabilities()
        for folder in folders:
            with replacing(Path(folder, 'scores.npz')) as draft:
                scores.save(draft)
            with replacing(Path(folder, 'frames.json')) as draft:
                draft.write_text(json.dumps(report, indent=2) + '\n')


@LOOPS.register_module()
class MultiFrameValLoop(_MultiFrame, ValLoop):
    """``ValLoop`` at each count in ``frames``.

    Its ``frames.json`` goes beside the run's log, so that it never replaces a test's.
    """

    def run(self) -> dict:
        metrics = super().run()
        self._write_report(self.runner.log_dir)
        return metrics


@LOOPS.register_module()
class MultiFrameTestLoop(_MultiFrame, TestLoop):
    """``TestLoop`` at each count in ``frames``.

    Its ``frames.json`` goes in the work dir, and beside the run's log, where the next
    test does not replace it.
    """

    def run_iter(self, idx: int, data_batch: Any) -> None:
        views = data_batch['data_samples'][0].subvideo_lengths
        self._one_video = views, data_batch['inputs'].shape[1:]
        super().run_iter(idx, data_batch)

    def run(self) -> dict:
        metrics = super().run()
        model = getattr(self.runner.model, 'module', self.runner.model)
        gmacs = count_gmacs(model.svind, *self._one_video)
        self._write_report(self.runner.work_dir, self.runner.log_dir, gmacs=gmacs)
        return metrics
