"""The conversion as a whole."""

import copy
from pathlib import Path

from mmengine import Config
from mmengine.logging import print_log

from ...config_tree import find_typed, type_name, walk
from ...datasets.transforms.sampling import frame_counts
from ...engine.files import write_all
from ..methods import apply_method, trains_another_way, undo_method
from .data import use_data
from .evaluation import convert_evaluation, drop_reference
from .model import OWN_RECOGNIZERS, convert_model, set_classes, usable_counts
from .pipelines import STAGES, convert_loader, first_pipeline, resize
from .recipe import complete_recipe
from .samplers import default_range
from .text import RUNNER_KEYS, config_text


def convert_config(cfg: Config, frames: tuple[int, int] | None = None) -> Config:
    """Return the variable-length ``Config`` of a stock or a shipped one.

    Args:
        cfg: It is left as it is.
        frames: The shortest and the longest subvideo. By default a variable-length
            config keeps its range and method. A stock one gets the paper's, or if it
            trains on more than 16 frames, from half of its count to all of it.
    """
    notes: list[str] = []
    converted = _convert(cfg, frames, None, notes)
    for note in notes:
        print_log(note, 'current')
    return Config(converted)


def convert_file(
    source: Path,
    out: Path,
    *,
    frames: tuple[int, int] | None = None,
    data: Path | None = None,
    size: int | None = None,
    method: str | None = None,
    options: dict | None = None,
    force: bool = False,
) -> list[str]:
    """Write the converted config, and return notes on what a user would not expect."""
    if out.suffix != '.py':
        raise ValueError(f'The output must be a .py file, not {out}.')
    notes: list[str] = []
    stock = Config.fromfile(source)
    stock.merge_from_dict(options or {})
    cfg = _convert(stock, frames, size, notes, keep_method=method is None)
    files = {}
    if data is not None:
        files = use_data(cfg, data, out, notes)
        set_classes(cfg['model'], notes)
    if size is not None or data is not None:
        for metric in find_typed(cfg, 'MultiFrameDeltaMetric'):
            drop_reference(metric, 'it is for other data or another size', notes)
    if method is not None:
        apply_method(cfg, method)
    notes = list(dict.fromkeys(notes))
    files[out] = config_text(cfg, [f'Converted from {source.name}.', *notes])
    write_all({path: text.encode() for path, text in files.items()}, force)
    return notes


def _convert(
    source: Config,
    frames: tuple[int, int] | None,
    size: int | None,
    notes: list[str],
    keep_method: bool = True,
) -> dict:
    everything = copy.deepcopy(source).to_dict()
    cfg = {key: value for key, value in everything.items() if key in RUNNER_KEYS}
    if variables := [k for k in everything if k not in cfg and '_pipeline' not in k]:
        notes.append(
            f'These variables are written out where used: {", ".join(variables)}.'
        )
    for node in walk(cfg):
        if node.get('_scope_') == 'mmaction':
            del node['_scope_']
    if 'backbone' not in cfg.get('model', {}):
        raise ValueError('This is no recognition config: it has no model.backbone.')

    is_baseline = type_name(cfg['model']) in OWN_RECOGNIZERS and trains_another_way(cfg)
    convert_model(cfg['model'], notes)
    complete_recipe(cfg, notes)
    if size is not None:
        resize(cfg, size, notes)

    if is_baseline:
        if keep_method and frames is None:
            _add_runtime(cfg)
            return cfg
        undo_method(cfg)
        notes.append("The config's own training method is replaced.")

    own = default_range(first_pipeline(cfg))
    shortest, longest = frames or own
    frame_counts([shortest, longest])
    if shortest > longest:
        raise ValueError(f'The range {shortest}-{longest} runs backwards.')
    counts = usable_counts(cfg, range(shortest, longest + 1), notes)
    for stage in STAGES:
        if cfg.get(f'{stage}_dataloader'):
            convert_loader(cfg, stage, counts, notes)
            if stage != 'train':
                convert_evaluation(
                    cfg, stage, counts, (shortest, longest) == own, notes
                )
    _add_runtime(cfg)
    return cfg


def _add_runtime(cfg: dict) -> None:
    imports = (cfg.get('custom_imports') or {}).get('imports', [])
    imports = [imports] if isinstance(imports, str) else imports
    # First, so that the user's own modules can import `mmaction.models`.
    cfg['custom_imports'] = {
        **(cfg.get('custom_imports') or {}),
        'imports': list(dict.fromkeys(['mmvlt', *imports])),
    }
    cfg.setdefault('default_scope', 'mmaction')
    hooks = cfg.setdefault('default_hooks', {})
    checkpoint = hooks.setdefault('checkpoint', dict(type='CheckpointHook', interval=1))
    if checkpoint and type_name(checkpoint) == 'CheckpointHook':
        checkpoint['type'] = 'AtomicCheckpointHook'
        if checkpoint.get('save_best') == 'acc/mean1':
            checkpoint['save_best'] = 'acc/mean_class'
    if not find_typed(cfg.get('custom_hooks'), 'VLTSetupHook'):
        cfg['custom_hooks'] = [
            *(cfg.get('custom_hooks') or []),
            dict(type='VLTSetupHook'),
        ]
