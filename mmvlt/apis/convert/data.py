"""Point a converted config at the user's own videos."""

import copy
import csv
import io
from pathlib import Path

from ...config_tree import find_typed, type_name, walk
from .data_layout import Split, find_layout
from .decoding import read_video_files
from .pipelines import STAGES, datasets_in

_KEPT_OPTIONS = ('num_repeats', 'sample_once', 'max_unreadable')


def use_data(cfg: dict, folder: Path, out: Path, notes: list[str]) -> dict[Path, str]:
    """Change ``cfg`` in place, and return the list files to write beside ``out``."""
    layout = find_layout(folder.expanduser().resolve(), notes)
    files = {}
    for stage in STAGES:
        if not cfg.get(f'{stage}_dataloader'):
            continue
        split = layout.splits[stage]
        source = split.source
        if source is None:
            name = 'train' if stage == 'train' else 'val'
            source = out.resolve().with_name(f'{out.stem}_{name}.csv')
            files[source] = _list_text(split)
        loader = cfg[f'{stage}_dataloader']
        stock = datasets_in(loader)[0]
        if (modality := stock.get('modality', 'RGB')) != 'RGB':
            raise ValueError(
                f'--data takes video files, but this recipe reads {modality} frames.'
            )
        repeated = type_name(stock) in ('RepeatAugDataset', 'RepeatAugListDataset')
        loader['dataset'] = dict(
            type='RepeatAugListDataset' if repeated else 'VideoListDataset',
            ann_file=str(source),
            data_prefix=dict(video=str(split.root)),
            num_classes=layout.num_classes,
            **({'metainfo': dict(classes=layout.classes)} if layout.classes else {}),
            **{key: stock[key] for key in _KEPT_OPTIONS if key in stock},
            pipeline=read_video_files(copy.deepcopy(stock['pipeline']), notes),
            test_mode=stage != 'train',
        )
        cfg[f'{stage}_pipeline'] = copy.deepcopy(loader['dataset']['pipeline'])
    train = cfg['train_dataloader']
    # A last batch of a video or two would upset the weights and batch norm's statistics
    # just before each validation.
    batches, rest = divmod(len(layout.splits['train'].rows), train.get('batch_size', 1))
    if batches and 0 < rest < train['batch_size'] / 2:
        train.setdefault('drop_last', True)
    if layout.classes:
        cfg['metainfo'] = dict(classes=layout.classes)
    for node in walk(cfg):
        if 'num_classes' in node:
            node['num_classes'] = layout.num_classes
        for option in ('flip_label_map', 'class_weight'):
            if node.pop(option, None):
                notes.append(f'{option} is removed: it is for other classes.')
    if any(step.get('flip_ratio', 0.5) for step in find_typed(cfg, 'Flip')):
        notes.append('Training mirrors videos. Remove Flip if left and right matter.')
    return files


def _list_text(split: Split) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator='\n')
    writer.writerows(split.rows)
    return text.getvalue()
