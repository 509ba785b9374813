"""Accuracy at each tested frame count."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from mmaction import evaluation
from mmaction.registry import METRICS
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from .reference import Reference, check_reference, delta, load_reference
from .scores import Scores
from .table import format_table

MEASURES = ('top1', 'top5', 'mean_class')
MULTI_LABEL_MEASURES = ('mean_average_precision', 'mmit_mean_average_precision')


def _measure(name: str) -> Callable[[np.ndarray, list], float]:
    if top := re.fullmatch(r'top([1-9]\d*)', name):
        return lambda *given: evaluation.top_k_accuracy(*given, (int(top[1]),))[0]
    if name in MULTI_LABEL_MEASURES:
        return getattr(evaluation, name)
    if name == 'mean_class':
        return evaluation.mean_class_accuracy
    raise ValueError(
        f'{name!r} is none of topK, mean_class and {MULTI_LABEL_MEASURES}.'
    )


@METRICS.register_module()
class MultiFrameDeltaMetric(BaseMetric):
    """Top-1, top-5 and mean class accuracy in percent, for each frame count.

    The keys are ``top1``, ``top5`` and ``mean_class`` for the means over the counts,
    ``delta``, and ``top1@8`` and so on. ``top1`` comes first, so ``save_best='auto'``
    follows it.

    Args:
        reference: The top-1 of fixed-length models, for δ: a mapping from frame count
            to percent or to a ``frames.json``; one or more ``frames.json`` files; or
            ``'diving48'`` or ``'gym99'`` for the paper's. With ``None``, δ is left out.
        measures: In place of the three: any ``topK``, ``mean_class``, or for multi-label
            data ``mean_average_precision`` and ``mmit_mean_average_precision``.
    """

    default_prefix = 'acc'

    def __init__(
        self,
        reference: Reference | None = None,
        measures: Sequence[str] = MEASURES,
        **kwargs: Any,
    ) -> None:
        if reference is not None and 'top1' not in measures:
            raise ValueError('δ compares top-1, so the measures must include top1.')
        super().__init__(**kwargs)
        self.measures = {name: _measure(name) for name in measures}
        self.reference = None if reference is None else load_reference(reference)
        # The latest evaluation, in the form of frames.json.
        self.report: dict[str, Any] = {}
        self.scores: Scores | None = None

    def check_counts(self, counts: Sequence[int]) -> None:
        if self.reference is not None:
            check_reference(self.reference, counts)

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            scores = sample['frame_scores'].float().cpu().numpy()
            label = sample['gt_label'].cpu().numpy().squeeze()  # An index or multi-hot.
            if any(
                (name in MULTI_LABEL_MEASURES) != label.ndim for name in self.measures
            ):
                raise ValueError(
                    f'The measures {list(self.measures)} do not fit these labels: '
                    f'{MULTI_LABEL_MEASURES} are for multi-label data, and only for it.'
                )
            if not (label.ndim or 0 <= label < scores.shape[1]):
                raise ValueError(
                    f'A video has the label {label}, but the model has '
                    f'{scores.shape[1]} classes. Check the list and num_classes.'
                )
            by_count = dict(zip(sample['frame_counts'], scores, strict=True))
            self.results.append(dict(label=label, scores=by_count))

    def compute_metrics(self, results: list[dict]) -> dict[str, float]:
        labels = [result['label'][()] for result in results]
        table: dict[str, dict[str, float]] = {name: {} for name in self.measures}
        counts = list(results[0]['scores'])
        by_count = np.array([[each['scores'][n] for each in results] for n in counts])
        self.scores = Scores(np.array(counts), np.array(labels), by_count)
        for count, scores in zip(counts, by_count, strict=True):
            for name, measure in self.measures.items():
                table[name][str(count)] = 100 * float(measure(scores, labels))
        summary = {name: fmean(row.values()) for name, row in table.items()}
        self.report = {**table, 'mean': dict(summary), 'videos': len(results)}
        text = format_table(table)
        if self.reference is not None:
            summary['delta'] = self.report['delta'] = delta(
                table['top1'], self.reference
            )
            text += f'\ndelta: {summary["delta"]:+.2f}'
        print_log(f'Accuracy (%) on {len(results)} videos:\n{text}', 'current')
        return summary | {
            f'{name}@{count}': value
            for name, row in table.items()
            for count, value in row.items()
        }
