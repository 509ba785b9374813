import json

import pytest
import torch

from mmvlt import MultiFrameDeltaMetric, delta
from mmvlt.evaluation.reference import load_reference


@pytest.mark.parametrize(
    ('row', 'data', 'expected'),
    [
        ([77.1, 79.7, 81.9, 81.5, 82.3], 'diving48', 2.04),
        ([89.7, 90.9, 91.3, 91.8, 92.0], 'gym99', 0.78),
        ([79.5, 86.9, 89.8, 90.9, 91.4], 'gym99', -2.66),
    ],
)
def test_delta_of_the_papers_rows(row, data, expected):
    accuracy = dict(zip(['8', '10', '12', '14', '16'], row, strict=True))
    assert delta(accuracy, load_reference(data)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ('reference', 'message'),
    [
        ({8: 70}, r'lacks \[4\]'),
        ({4: 0.5, 8: 0.7}, 'not fractions'),
        ({4: 50, 8: 170}, 'in percent'),
        ({4: 50, 8: float('nan')}, 'in percent'),
        ('diving', 'neither a frames.json'),
    ],
)
def test_a_bad_reference_is_refused(reference, message):
    with pytest.raises(ValueError, match=message):
        MultiFrameDeltaMetric(reference).check_counts([4, 8])


def test_a_fixed_length_run_is_the_reference_at_its_own_count(tmp_path):
    runs = dict(
        a=dict(top1={'4': 40, '8': 45}, trained_at=4),
        b=dict(top1={'4': 10, '8': 80}, trained_at=8),
        c=dict(top1={'4': 11, '8': 81}),
    )
    for name, run in runs.items():
        (tmp_path / name).write_text(json.dumps(run))
    a, b, c = (str(tmp_path / name) for name in runs)
    assert load_reference([a, b]) == {4: 40, 8: 80}
    assert load_reference(c) == {4: 11, 8: 81}
    assert load_reference({4: a, '8': c}) == {4: 40, 8: 81}
    with pytest.raises(ValueError, match=r'both give \[4\]'):
        load_reference([a, c])


def evaluate(metric, ranks):
    """Score videos whose label has the given rank at 4 and at 8 frames."""
    samples = []
    for label, *by_count in ranks:
        scores = [torch.arange(6.0, 0, -1).roll(label - rank) for rank in by_count]
        samples.append(
            dict(
                gt_label=torch.tensor([label]),
                frame_counts=[4, 8],
                frame_scores=torch.stack(scores),
            )
        )
    metric.process(None, samples)
    return metric.evaluate(len(samples))


def test_accuracies_counted_by_hand():
    ranks = [(0, 0, 0), (0, 0, 0), (0, 5, 0), (1, 1, 0)]
    metrics = evaluate(MultiFrameDeltaMetric({4: 60, 8: 80, 16: 99}), ranks)
    assert next(iter(metrics)) == 'acc/top1'  # What save_best='auto' follows.
    assert metrics == pytest.approx(
        {
            'acc/top1': 75,
            'acc/top5': 87.5,
            'acc/mean_class': 200 / 3,
            'acc/delta': 5,
            'acc/top1@4': 50,
            'acc/top1@8': 100,
            'acc/top5@4': 75,
            'acc/top5@8': 100,
            'acc/mean_class@4': 100 / 3,
            'acc/mean_class@8': 100,
        }
    )
    assert 'acc/delta' not in evaluate(MultiFrameDeltaMetric(), ranks)
    with pytest.raises(ValueError, match='label 6, but the model has 6 classes'):
        evaluate(MultiFrameDeltaMetric(), [(6, 0, 0)])
