"""Convert the model's config, and find the frame counts that it takes."""

import copy
from pathlib import Path

from mmaction.registry import MODELS
from mmengine.logging import MMLogger
from mmengine.registry import DefaultScope

from ...config_tree import find_typed, type_name, walk
from ...models import VLTRecognizer
from ...models.heads.separated_pooling_head import PAPER_CONSISTENCY
from ...svind.counts import describe_counts, require_counts, working_counts
from .pipelines import crop_side, first_pipeline

_REFUSED = {
    'C3D': 'backbone.fc6 has weights for each time step that is left of 16 frames',
    'TANet': 'backbone.layer1.0.tam.G, like every TAM, has weights for each frame',
    'TRNHead': 'cls_head.consensus has weights for each tuple of a fixed number of frames',
    'ResNetTIN': 'backbone.layer1.0.conv1.conv.net1.offset_net, like every interlacing '
    'layer, has weights for each frame',
    'RecognizerOmni': 'it is not one clip classifier, as cls_head.fc2d and '
    'cls_head.fc3d classify images and videos from separate loaders',
}
OWN_RECOGNIZERS = ('VLTRecognizer', 'FFNRecognizer', 'MutualNetRecognizer')
LAYOUTS = {'Recognizer2D': 'NCHW', 'Recognizer3D': 'NCTHW'}


def convert_model(model: dict, notes: list[str]) -> None:
    for part in find_typed(model, *_REFUSED):
        name = type_name(part)
        raise ValueError(f'{name} cannot take variable lengths: {_REFUSED[name]}.')
    if type_name(model) in OWN_RECOGNIZERS:
        return
    if type_name(model) not in LAYOUTS or not model.get('cls_head'):
        raise ValueError(
            f'The model is a {type_name(model)}. Only a Recognizer2D or Recognizer3D with '
            'a cls_head classifies one clip of frames, and can be converted.'
        )
    layout = LAYOUTS[type_name(model)]
    model['type'] = 'VLTRecognizer'
    model['data_preprocessor'] = {
        **(model.get('data_preprocessor') or {}),
        'format_shape': layout,
    }
    head = model['cls_head']
    model['cls_head'] = {
        'type': 'SeparatedPoolingHead',
        'base': type_name(head),
        **{key: value for key, value in head.items() if key != 'type'},
        'loss_consistency': dict(PAPER_CONSISTENCY),
    }
    if head.get('channel_map') and not Path(head['channel_map']).is_file():
        notes.append(
            f"Without load_from, training needs {head['channel_map']} from MMAction2's "
            'repository.'
        )
    # `fcn_test` needs no note: it pools before it classifies, as our head does.
    if (model.pop('test_cfg', None) or {}).get('max_testing_views'):
        notes.append('max_testing_views gives way to model.frames_per_pass.')


def set_classes(model: dict, notes: list[str]) -> None:
    """Bring what else depends on the classes in line with the head's new count."""
    head = model['cls_head']
    if auxiliary := (model.get('neck') or {}).get('aux_head_cfg'):
        auxiliary['out_channels'] = head['num_classes']
    if head.pop('channel_map', None):
        head.pop('init_cfg', None)
        notes[:] = [note for note in notes if 'Without load_from' not in note]
        notes.append(
            "The head's pretrained weights are removed: they are for other classes."
        )


def without_downloads(model: dict) -> dict:
    """A copy of the config that names no pretrained weights."""
    model = copy.deepcopy(model)
    for part in walk(model):
        if find_typed(part.get('init_cfg'), 'Pretrained'):
            part['init_cfg'] = None
        part.update({key: None for key in ('pretrained', 'channel_map') if key in part})
    if type_name(model['backbone']).startswith(('timm.', 'torchvision.')):
        for argument in ('pretrained', 'weights'):
            model['backbone'].pop(argument, None)
    return model


def build_untrained(model: dict) -> VLTRecognizer:
    """The model, with no download and no log."""
    model = without_downloads(model)
    backbone = model['backbone']
    logger = MMLogger.get_current_instance()
    silent, logger.disabled = logger.disabled, True
    try:
        with DefaultScope.overwrite_default_scope('mmaction'):
            return MODELS.build(model)
    except (ImportError, KeyError) as error:
        hint = ' It needs mmpretrain.' if 'MobileOne' in type_name(backbone) else ''
        raise ValueError(
            f'{type_name(backbone)} cannot be built.{hint} {error}'
        ) from error
    finally:
        logger.disabled = silent


def frame_shape(cfg: dict) -> tuple[int, int, int]:
    model = cfg['model']
    mean = (model.get('data_preprocessor') or {}).get('mean') or ()
    channels = model['backbone'].get('in_channels') or (len(mean) if mean[1:] else 3)
    side = crop_side(first_pipeline(cfg)) or 224
    return channels, side, side


def usable_counts(cfg: dict, asked: range, notes: list[str]) -> range:
    """The evenly spaced counts, up to the largest, that the network takes."""
    network, shape = build_untrained(cfg['model']).svind, frame_shape(cfg)
    working = working_counts(network, asked, shape)
    if not working:
        require_counts(network, asked, shape)  # Raises, and lists those that work.
    step = working[-1] - working[-2] if len(working) > 1 else 1
    first = working[-1]
    while first - step in working:
        first -= step
    counts = range(first, working[-1] + 1, step)
    if len(counts) < len(asked):
        notes.append(
            f'Of {asked[0]} to {asked[-1]} frames, this model takes '
            f'{describe_counts(counts)}, so only those are sampled.'
        )
    return counts
