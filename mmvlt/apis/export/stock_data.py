"""A test's data as stock components read it, at one frame count."""

import copy
from pathlib import Path

from mmaction.registry import DATASETS, TRANSFORMS

from ...config_tree import type_name
from ...datasets.transforms.stock_sampling import Segments, Windows
from .plain_source import is_ours
from .stock_model import ExportError

_STOCK_STEPS = {'VideoInit': 'DecordInit', 'VideoDecode': 'DecordDecode'}


def _stock_sampler(sampler: dict, frames: int, layout: str, notes: list[str]) -> dict:
    if recipe := sampler.get('segments'):
        return {**recipe, Segments(recipe).count_argument: frames}
    clips, is_exact = sampler.get('clips', 1), True
    if recipe := sampler.get('window'):
        windows = Windows(recipe)
        stock = {
            **recipe,
            'clip_len': frames,
            'frame_interval': max(round(windows.span / frames), 1),
        }
        if type_name(recipe) == 'DenseSampleFrames' and recipe['clip_len'] == 1:
            stock = {**recipe, 'num_clips': frames}
        is_exact = frames == windows.count
    elif layout == 'NCHW':
        stock = dict(type='SampleFrames', clip_len=1, num_clips=frames, test_mode=True)
        stock.update({'twice_sample': True} if clips > 1 else {})
        is_exact = clips <= 2
    else:
        stock = dict(
            type='UniformSample', clip_len=frames, num_clips=clips, test_mode=True
        )
        is_exact = False
    if not is_exact:
        notes.append(
            f"{type_name(stock)} takes slightly other frames than mmvlt's test."
        )
    return stock


def stock_pipeline(
    pipeline: list[dict], frames: int, layout: str, notes: list[str]
) -> list[dict]:
    steps = copy.deepcopy(pipeline)
    for place, step in enumerate(steps):
        kind = type_name(step)
        if kind == 'SampleSubvideos':
            steps[place] = _stock_sampler(step, frames, layout, notes)
        elif kind in _STOCK_STEPS:
            step['type'] = _STOCK_STEPS[kind]
        elif kind == 'FormatShape':
            step['input_format'] = layout
        elif kind == 'PackActionInputs':
            step.pop('algorithm_keys', None)
        elif (cls := TRANSFORMS.get(kind)) and is_ours(cls):
            raise ExportError(f'MMAction2 has no {kind}. Export to ONNX instead.')
    return steps


def stock_dataset(dataset: dict, list_file: Path, notes: list[str]) -> tuple[dict, str]:
    """The dataset's config, and the text of a list in the one form that stock reads."""
    if type_name(dataset) == 'RawframeListDataset':
        kept = {
            k: v for k, v in dataset.items() if v is not None and k != 'max_unreadable'
        }
        notes.append('RawframeDataset numbers frames from start_index, by default 1.')
        return {**kept, 'type': 'RawframeDataset'}, ''
    if type_name(dataset) != 'VideoListDataset':
        return dict(dataset), ''
    stock = dict(
        type='VideoDataset',
        ann_file=str(list_file.resolve()),
        delimiter='\t',
        test_mode=True,
        **{
            key: dataset[key]
            for key in ('multi_class', 'num_classes')
            if key in dataset
        },
    )
    try:
        videos = DATASETS.build(
            {**dataset, 'pipeline': [], 'lazy_init': True}
        ).load_data_list()
    except FileNotFoundError:
        notes.append(
            f'The test data is not here. For tools/test.py, write '
            f'{list_file.name}: PATH, a tab, LABEL.'
        )
        return stock, ''
    rows = (
        [
            Path(each['filename']).absolute(),
            *(label if isinstance(label := each['label'], list) else [label]),
        ]
        for each in videos
    )
    return stock, ''.join('\t'.join(map(str, row)) + '\n' for row in rows)
