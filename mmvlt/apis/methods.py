"""Training methods, the paper's and ours, as changes to a variable-length config."""

import copy
from collections.abc import Callable, Sequence
from math import gcd, log2
from typing import Any

import numpy as np
from mmengine import Config, DictAction

from ..config_tree import find_typed
from ..datasets.transforms.sampling import RANGE_SAMPLERS, frame_counts
from ..models.heads.separated_pooling_head import PAPER_CONSISTENCY


def _resample(cfg: dict, kind: str, **arguments: Any) -> None:
    """Swap the training sampler, and drop the loss that needs its pairs."""
    for sampler in find_typed(cfg, 'SampleTwiceFrames'):
        recipe = {key: sampler[key] for key in ('window', 'segments') if key in sampler}
        sampler.clear()
        sampler.update(type=kind, **arguments, **recipe)
    cfg['model']['cls_head']['loss_consistency'] = None


def _vlt(
    cfg: dict, counts: range, alpha: float | None = None, isolate: bool = True
) -> None:
    if alpha is not None:
        head = cfg['model']['cls_head']
        head['loss_consistency'] = {
            **(head.get('loss_consistency') or {}),
            'loss_weight': alpha,
        }
    if not isolate:
        cfg['model']['isolate'] = False


def _fixed(cfg: dict, counts: range, frames: int | None = None) -> None:
    _resample(cfg, 'SampleSubvideos', frames=frames or counts[-1])


def _vvlt(per: str) -> Callable[[dict, range], None]:
    def change(cfg: dict, counts: range) -> None:
        _resample(cfg, 'SampleBatchLength')
        loader = cfg['train_dataloader']
        loader['batch_sampler'] = dict(
            type='OneLengthBatchSampler',
            frames=list(counts),
            per=per,
            drop_last=loader.pop('drop_last', False),
        )

    return change


def _mutualnet(cfg: dict, counts: range, sub_passes: int = 1) -> None:
    _resample(cfg, 'SampleSubvideos', frames=counts[-1])
    # Down to 0.4 of the full length, as in MutualNet, or further if the range is wider.
    shortest = min(counts[0], max(round(0.4 * counts[-1]), 1))
    lengths = range(counts[-1], shortest - 1, -counts.step)
    cfg['model'].update(
        type='MutualNetRecognizer', sub_frames=sorted(lengths), sub_passes=sub_passes
    )


def _ffn(cfg: dict, counts: range) -> None:
    # The ends and their geometric mean: 4, 8 and 16 for the paper's range.
    middle = min(counts, key=lambda n: abs(n * n - counts[0] * counts[-1]))
    lengths = sorted({counts[0], middle, counts[-1]})
    _resample(cfg, 'SampleSubvideos', frames=lengths)
    cfg['model'].update(type='FFNRecognizer', branch_frames=lengths)
    if paramwise := cfg['optim_wrapper'].get('paramwise_cfg'):
        paramwise['bypass_duplicate'] = True


def _wide(cfg: dict, counts: range) -> None:
    _resample(
        cfg,
        'SampleLogLengths',
        min_frames=counts[0],
        max_frames=counts[-1],
        step=counts.step,
    )
    octaves = max(round(log2(counts[-1] / counts[0])), 1)
    knots = np.geomspace(counts[0], counts[-1], octaves + 1).round().astype(int)
    cfg['model']['length_knots'] = knots.tolist()


METHODS: dict[str, Callable[..., None]] = {
    'vlt': _vlt,
    'wide': _wide,
    'fixed': _fixed,
    'vvlt-iter': _vvlt('iter'),
    'vvlt-epoch': _vvlt('epoch'),
    'mutualnet': _mutualnet,
    'ffn': _ffn,
}


def _range_of(sampler: dict) -> range:
    own = {'min_frames': 8, 'max_frames': 16, 'step': 1, **sampler}
    return range(own['min_frames'], own['max_frames'] + 1, own['step'])


def trained_counts(cfg: dict) -> range:
    samplers = find_typed(cfg.get('train_dataloader'), 'SampleTwiceFrames')
    if not samplers:
        raise ValueError(
            'Methods start from a config that trains with SampleTwiceFrames.'
        )
    return _range_of(samplers[0])


def trains_another_way(cfg: dict) -> bool:
    loader = cfg.get('train_dataloader')
    return bool(
        find_typed(loader, 'SampleSubvideos', 'SampleBatchLength', 'SampleLogLengths')
    )


def known_counts(cfg: dict) -> range:
    """The counts that a model of any method was trained for, or else is tested at."""
    if samplers := find_typed(cfg.get('train_dataloader'), *RANGE_SAMPLERS):
        return _range_of(samplers[0])
    givers = find_typed(
        cfg.get('train_dataloader'), 'SampleSubvideos', 'OneLengthBatchSampler'
    )
    givers = givers or find_typed(cfg['test_dataloader'], 'SampleSubvideos')
    counts = [*frame_counts(givers[0]['frames']), *cfg['model'].get('sub_frames', ())]
    return range(
        min(counts), max(counts) + 1, gcd(*(n - min(counts) for n in counts)) or 1
    )


def undo_method(cfg: dict) -> None:
    """Take a baseline's model and loader back to VLT's. The sampler is left to do."""
    model, loader = cfg['model'], cfg['train_dataloader']
    for key in ('sub_frames', 'sub_passes', 'branch_frames', 'length_knots'):
        model.pop(key, None)
    model['type'] = 'VLTRecognizer'
    model['cls_head']['loss_consistency'] = dict(PAPER_CONSISTENCY)
    for sampler in find_typed(loader, 'SampleBatchLength'):
        sampler['type'] = 'SampleSubvideos'
    if find_typed(loader, 'OneLengthBatchSampler'):
        loader['drop_last'] = loader.pop('batch_sampler').get('drop_last', False)


def parse_method(method: str) -> tuple[str, dict[str, Any]]:
    """``'vlt:alpha=0.1'`` as its name and options."""
    name, *options = method.split(':')
    if name not in METHODS or not all('=' in option for option in options):
        raise ValueError(
            f'{method!r} is not NAME or NAME:KEY=VALUE, with a name from {list(METHODS)}.'
        )
    pairs: Sequence[list[str]] = [option.split('=', 1) for option in options]
    return name, {key: DictAction._parse_iterable(value) for key, value in pairs}


def apply_method(cfg: dict, method: str) -> None:
    """Make a VLT config train with ``method``, in place."""
    name, options = parse_method(method)
    try:
        METHODS[name](cfg, trained_counts(cfg), **options)
    except TypeError as error:
        raise ValueError(f'{method!r} has an unknown option: {error}') from error


def with_method(config: Config, method: str) -> Config:
    cfg = copy.deepcopy(config).to_dict()
    apply_method(cfg, method)
    return Config(cfg)
