"""Write a config and a checkpoint that MMAction2 runs with no plugin."""

import io
from os import PathLike
from pathlib import Path

import torch
from mmengine import Config

from ...config_tree import find_typed, type_name
from ...datasets.transforms.sampling import frame_counts
from ...engine.files import write_all
from ...evaluation.metric import MULTI_LABEL_MEASURES
from ..convert.text import config_text
from ..trained import load_trained
from .plain_source import is_ours, plain_source
from .stock_data import stock_dataset, stock_pipeline
from .stock_model import build_stock, stock_model_cfg

# mmengine gives a config no `__file__`, but compiles it under its path.
_OWN_FOLDER_ON_PATH = """
# So that the backbone's file, beside this one, can be imported.
__import__('sys').path.append(
    __import__('os').path.dirname(__import__('inspect').getfile(lambda: None))
)
"""


def export_stock(
    config: Config | str | PathLike,
    checkpoint: str | PathLike,
    frames: int,
    out: str | PathLike,
    *,
    force: bool = False,
) -> list[str]:
    """Write ``config.py``, ``model.pth`` and ``label_map.txt`` in ``out``, for testing.

    Returns:
        Notes on what a user would not expect.
    """
    (frames,), out = frame_counts(frames), Path(out)
    notes: list[str] = []
    trained = load_trained(config, checkpoint)
    source, layout = trained.cfg, trained.model.svind.format_shape
    pipeline = stock_pipeline(trained.test_set['pipeline'], frames, layout, notes)
    dataset, test_list = stock_dataset(trained.test_set, out / 'test.txt', notes)
    loader = {k: v for k, v in source['test_dataloader'].items() if k != 'collate_fn'}
    multi_label = [
        name
        for metric in find_typed(source.get('test_evaluator'), 'MultiFrameDeltaMetric')
        for name in metric.get('measures', ())
        if name in MULTI_LABEL_MEASURES
    ]
    cfg: dict = dict(
        default_scope='mmaction',
        model=stock_model_cfg(trained, frames),
        test_pipeline=pipeline,
        test_dataloader={**loader, 'dataset': {**dataset, 'pipeline': pipeline}},
        test_cfg=dict(type='TestLoop'),
        test_evaluator=dict(
            type='AccMetric', **({'metric_list': multi_label} if multi_label else {})
        ),
    )
    texts = {'label_map.txt': ''.join(f'{name}\n' for name in trained.classes)}
    if test_list:
        texts['test.txt'] = test_list
    imports = (source.get('custom_imports') or {}).get('imports', [])
    imports = [
        n for n in ([imports] if isinstance(imports, str) else imports) if n != 'mmvlt'
    ]
    ending, backbone = '', cfg['model']['backbone']
    if is_ours(type(trained.model.backbone)):
        name = backbone['type'] = f'Plain{type_name(backbone)}'
        imports.append(name.lower())
        texts[f'{name.lower()}.py'] = plain_source(trained.model.backbone, name)
        ending = _OWN_FOLDER_ON_PATH
        notes.append(
            f'MMAction2 lacks this backbone, so keep {name.lower()}.py beside the config.'
        )
    if imports:
        cfg['custom_imports'] = dict(imports=imports)
    texts['config.py'] = (
        config_text(cfg, [f'For testing at {frames} frames.', *notes]) + ending
    )

    weights = io.BytesIO()
    torch.save(dict(build_stock(trained, frames).state_dict()), weights)
    contents = {name: text.encode() for name, text in texts.items()}
    contents['model.pth'] = weights.getvalue()
    write_all({out / name: content for name, content in contents.items()}, force)
    return notes
