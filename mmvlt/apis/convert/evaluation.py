"""Convert the validation and test loops, and their metrics."""

from ...config_tree import find_typed, type_name
from ...evaluation.metric import MEASURES, MULTI_LABEL_MEASURES, MultiFrameDeltaMetric

_MOST_COUNTS = {'val': 3, 'test': 8}


def _spread(counts: range, most: int) -> list[int]:
    """At most ``most`` evenly spaced counts, with both ends."""
    step = max(1, -(-(len(counts) - 1) // (most - 1)))
    return sorted({*counts[::step], counts[-1]})


def convert_evaluation(
    cfg: dict, stage: str, counts: range, same_range: bool, notes: list[str]
) -> None:
    loop = cfg.get(f'{stage}_cfg') or {}
    name = f'{stage.title()}Loop'
    if type_name(loop) not in ('', name, f'MultiFrame{name}'):
        raise ValueError(
            f'{stage}_cfg is a {type_name(loop)}, which has no conversion.'
        )
    tested = _spread(counts, _MOST_COUNTS[stage])
    if same_range:
        tested = loop.get('frames', tested)
    cfg[f'{stage}_cfg'] = {**loop, 'type': f'MultiFrame{name}', 'frames': tested}

    evaluator = cfg[f'{stage}_evaluator']
    for metric in find_typed(evaluator, 'AccMetric'):
        measures = _measures(
            metric.pop('metric_list', ()), metric.pop('metric_options', {})
        )
        metric.update(type='MultiFrameDeltaMetric', reference=None)
        if measures != MEASURES:
            metric['measures'] = measures
    for metric in evaluator if isinstance(evaluator, list) else [evaluator]:
        if type_name(metric) != 'MultiFrameDeltaMetric':
            notes.append(f'{type_name(metric)} sees only the largest tested count.')
            continue
        try:
            MultiFrameDeltaMetric(metric.get('reference')).check_counts(tested)
        except ValueError:
            drop_reference(metric, 'it lacks some of the new counts', notes)


def _measures(names: str | tuple, options: dict) -> tuple[str, ...]:
    """``AccMetric``'s choices. Single-label data keeps our three in any case."""
    names = (names,) if isinstance(names, str) else names
    if multi_label := tuple(name for name in names if name in MULTI_LABEL_MEASURES):
        return multi_label
    ranks = options.get('top_k_accuracy', {}).get('topk', ())
    ranks = (ranks,) if isinstance(ranks, int) else ranks
    return tuple(dict.fromkeys([*MEASURES, *(f'top{k}' for k in ranks)]))


def drop_reference(metric: dict, reason: str, notes: list[str]) -> None:
    if metric.get('reference') is not None:
        metric['reference'] = None
        notes.append(f'The reference for delta is removed: {reason}.')
