"""Convert the data loaders and their pipelines."""

import copy

from ...config_tree import find_typed, type_name, walk

STAGES = ('train', 'val', 'test')
# The argument that holds each transform's size in pixels.
_SIZE_ARGUMENTS = {
    'CenterCrop': 'crop_size',
    'MultiScaleCrop': 'input_size',
    'RandomCrop': 'size',
    'RandomRescale': 'scale_range',
    'Resize': 'scale',
    'TenCrop': 'crop_size',
    'ThreeCrop': 'crop_size',
}


def datasets_in(loader: dict) -> list[dict]:
    """The dataset configs under any ``ConcatDataset`` or ``RepeatDataset``."""
    return [node for node in walk(loader['dataset']) if 'pipeline' in node]


def convert_loader(cfg: dict, stage: str, counts: range, notes: list[str]) -> None:
    loader = cfg[f'{stage}_dataloader']
    loader['collate_fn'] = dict(type='temporal_pack_collate')
    datasets = datasets_in(loader)
    for dataset in datasets:
        _convert_pipeline(dataset['pipeline'], stage, counts)
        if type_name(dataset) == 'VideoDataset':
            dataset['type'] = 'VideoListDataset'
            dataset.pop('delimiter', None)  # It finds the separator by itself.
            dataset.setdefault('num_classes', cfg['model']['cls_head']['num_classes'])
    cfg[f'{stage}_pipeline'] = copy.deepcopy(datasets[0]['pipeline'])


def _convert_pipeline(pipeline: list[dict], stage: str, counts: range) -> None:
    samplers = [i for i, step in enumerate(pipeline) if 'Sample' in type_name(step)]
    if len(samplers) != 1:
        raise ValueError(
            f'The {stage} pipeline has {len(samplers)} frame samplers, not 1.'
        )
    pipeline[samplers[0]] = _convert_sampler(pipeline[samplers[0]], stage, counts)
    for step in find_typed(pipeline, 'PackActionInputs'):
        keys = [*step.get('algorithm_keys', ()), 'subvideo_lengths']
        step['algorithm_keys'] = list(dict.fromkeys(keys))


def _convert_sampler(sampler: dict, stage: str, counts: range) -> dict:
    kind = type_name(sampler)
    if kind == 'SampleFrames' and sampler['clip_len'] == 1:
        own, clips = sampler.get('num_clips', 1), 1 + sampler.get('twice_sample', False)
    elif kind in ('SampleSubvideos', 'SampleTwiceFrames'):
        own, clips = sampler.get('frames'), sampler.get('clips', 1)
    else:
        raise ValueError(f'The {stage} sampler {sampler} has no conversion.')
    if stage == 'train':
        return dict(
            type='SampleTwiceFrames', min_frames=counts[0], max_frames=counts[-1]
        )
    frames = own if own in counts else counts[-1]
    return dict(type='SampleSubvideos', frames=frames, clips=clips, test_mode=True)


def resize(cfg: dict, size: int) -> None:
    """Scale every size in the pipelines so that the model trains at ``size`` pixels."""
    if not 8 <= size <= 4096:
        raise ValueError(f'The size must be from 8 to 4096 pixels, not {size}.')
    pipeline = cfg.get('train_pipeline') or cfg['test_pipeline']
    sized = find_typed(pipeline, *_SIZE_ARGUMENTS)
    if not sized:
        raise ValueError('The pipeline neither resizes nor crops, so it has no size.')
    last = sized[-1][_SIZE_ARGUMENTS[type_name(sized[-1])]]
    factor = size / (last if isinstance(last, int) else max(last))
    for step in find_typed(cfg, *_SIZE_ARGUMENTS):
        argument = _SIZE_ARGUMENTS[type_name(step)]
        value = step[argument]
        if isinstance(value, list | tuple):  # -1 leaves a side free.
            step[argument] = tuple(round(n * factor) if n > 0 else n for n in value)
        else:
            step[argument] = round(value * factor)
