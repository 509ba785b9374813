"""Say how a model keeps subvideos apart, and prove it."""

import copy

from mmengine import Config

from ..svind.counts import LISTED_UP_TO, describe_counts, require_counts, working_counts
from ..svind.probe import TOLERANCE, probe
from ..svind.registry import module_rule
from .convert.model import build_untrained, convert_model, frame_shape


def check_config(config: Config) -> str:
    """The temporal layers, their rules, the frame counts and the probe's error.

    A model that cannot keep the guarantee raises a ``ValueError`` that says why.
    """
    cfg = copy.deepcopy(config).to_dict()
    convert_model(cfg.get('model', {}), [])
    model, shape = build_untrained(cfg['model']), frame_shape(cfg)
    counts = working_counts(model.svind, range(1, LISTED_UP_TO + 1), shape)
    if not counts:
        require_counts(model.svind, [LISTED_UP_TO], shape)  # Raises, with the cause.
    lengths = [*(n for n in counts if n > 2), *counts, *counts][:2]
    report = probe(model.svind, lengths, shape)
    head_rule = module_rule(model.cls_head.stock)
    rules = {**report.rules, 'cls_head': getattr(head_rule, '__name__', '')}
    width = max(map(len, rules))
    lines = [f'{"Temporal layer":<{width}}  Rule']
    lines += [f'{name:<{width}}  {rule}' for name, rule in rules.items()]
    return '\n'.join(
        [
            *lines,
            '',
            f'Frame counts up to {LISTED_UP_TO}: {describe_counts(counts)}',
            f'Probe: relative error {report.error:.1e} in float64 (limit {TOLERANCE:.0e})',
        ]
    )
