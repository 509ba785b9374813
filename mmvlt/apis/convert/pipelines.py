"""Convert the data loaders and their pipelines."""

import copy
from importlib.util import find_spec

from ...config_tree import find_typed, type_name, walk
from .decoding import use_own_decoder
from .samplers import convert_sampler, sampler_index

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
        _convert_pipeline(dataset, stage, counts, notes)
        use_own_decoder(dataset, notes)
        if type_name(dataset).endswith('ListDataset'):
            dataset.setdefault('num_classes', cfg['model']['cls_head']['num_classes'])
    cfg[f'{stage}_pipeline'] = copy.deepcopy(datasets[0]['pipeline'])


def _convert_pipeline(
    dataset: dict, stage: str, counts: range, notes: list[str]
) -> None:
    pipeline = dataset['pipeline']
    formats = [step['input_format'] for step in find_typed(pipeline, 'FormatShape')]
    stacks_flow = dataset.get('modality') == 'Flow' and 'NCHW' in formats
    place = sampler_index(pipeline)
    pipeline[place] = convert_sampler(
        pipeline[place], stage, counts, stacks_flow, notes
    )
    for step in find_typed(pipeline, 'FormatShape'):
        step['input_format'] = 'NCHW'
    for step in find_typed(pipeline, 'PackActionInputs'):
        keys = [*step.get('algorithm_keys', ()), 'subvideo_lengths']
        step['algorithm_keys'] = list(dict.fromkeys(keys))
    if find_typed(pipeline, 'PytorchVideoWrapper') and not find_spec('pytorchvideo'):
        notes.append("This recipe's augmentation needs: pip install pytorchvideo")


def first_pipeline(cfg: dict) -> list[dict]:
    """The training pipeline, or else the first there is."""
    loaders = filter(None, (cfg.get(f'{stage}_dataloader') for stage in STAGES))
    return next((datasets_in(loader)[0]['pipeline'] for loader in loaders), [])


def crop_side(pipeline: list[dict]) -> int | None:
    """The side of the frames that a pipeline yields, if it sets one."""
    for step in reversed(find_typed(pipeline, *_SIZE_ARGUMENTS)):
        size = step[_SIZE_ARGUMENTS[type_name(step)]]
        return size if isinstance(size, int) else max(size)
    return None


def resize(cfg: dict, size: int, notes: list[str]) -> None:
    """Scale every size in the pipelines so that the model trains at ``size`` pixels."""
    if not 8 <= size <= 4096:
        raise ValueError(f'The size must be from 8 to 4096 pixels, not {size}.')
    side = crop_side(first_pipeline(cfg))
    if side is None:
        raise ValueError('The pipeline neither resizes nor crops, so it has no size.')
    # By identity: loaders of one config may share their steps.
    for step in {id(each): each for each in find_typed(cfg, *_SIZE_ARGUMENTS)}.values():
        argument = _SIZE_ARGUMENTS[type_name(step)]
        value = step[argument]
        if isinstance(value, list | tuple):  # -1 leaves a side free.
            step[argument] = tuple(
                round(n * size / side) if n > 0 else n for n in value
            )
        else:
            step[argument] = round(value * size / side)
    backbone = cfg['model']['backbone']
    tied = size_argument(backbone)
    if tied and size != side:
        backbone[tied] = size
        notes.append(
            f"The backbone's {tied} is now {size}, so weights for {side} px do not fit."
        )


def size_argument(backbone: dict) -> str | None:
    """The argument that ties a backbone's position table to one frame size."""
    name = type_name(backbone)
    if name.startswith(('timm.swin', 'timm.vit', 'timm.deit')):
        return 'img_size'
    return {'TimeSformer': 'img_size', 'UniFormerV2': 'input_resolution'}.get(name)
