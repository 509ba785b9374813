"""A stock recipe for the parts that a test-only or model-only config lacks."""

import copy
import re

from ...config_tree import type_name
from .pipelines import crop_side, datasets_in, size_argument
from .samplers import sampler_index

_EPOCHS, _WARM_UP_EPOCHS, _RATE = 20, 2, 1e-4
_HELD_OUT_WORD = re.compile(r'(?<![a-z])(val|test)(?![a-z])')


def complete_recipe(cfg: dict, notes: list[str]) -> None:
    if cfg.get('train_dataloader'):
        return
    if not cfg.get('test_dataloader'):
        cfg.update(_plain_test(cfg['model']['backbone']))
        notes.append(
            'The config has no data, so it reads data/val.txt and data/videos.'
        )
    test = cfg['test_dataloader']
    dataset = datasets_in(test)[0]
    pipeline = dataset['pipeline']
    place, side = sampler_index(pipeline), crop_side(pipeline) or 224

    def one_view(sampler: dict, steps: list[dict], test_mode: bool) -> dict:
        if sampler.get('clip_len', 1) > 1:
            sampler = {**sampler, 'num_clips': 1}
        whole = [
            *pipeline[:place],
            {**sampler, 'test_mode': test_mode},
            pipeline[place + 1],  # The decoder.
            dict(type='Resize', scale=(-1, side * 8 // 7)),
            *steps,
            *(
                s
                for s in pipeline
                if type_name(s) in ('FormatShape', 'PackActionInputs')
            ),
        ]
        return copy.deepcopy({**dataset, 'pipeline': whole, 'test_mode': test_mode})

    augment: list[dict] = [
        dict(type='RandomResizedCrop'),
        dict(type='Resize', scale=(side, side), keep_ratio=False),
    ]
    train = one_view(pipeline[place], augment, test_mode=False)
    # Never the test's own list: a name with no split in it becomes train.txt.
    train['ann_file'], renamed = _HELD_OUT_WORD.subn('train', train['ann_file'])
    train['ann_file'] = train['ann_file'] if renamed else 'train.txt'
    for key, prefix in train.get('data_prefix', {}).items():
        train['data_prefix'][key] = _HELD_OUT_WORD.sub('train', prefix)
    shuffled = dict(type='DefaultSampler', shuffle=True)
    cfg['train_dataloader'] = dict(test, batch_size=8, sampler=shuffled, dataset=train)
    cfg['train_cfg'] = dict(
        type='EpochBasedTrainLoop', max_epochs=_EPOCHS, val_interval=1
    )
    cfg['optim_wrapper'] = dict(
        optimizer=dict(type='AdamW', lr=_RATE, weight_decay=0.05),
        paramwise_cfg=dict(norm_decay_mult=0.0, bias_decay_mult=0.0),
        clip_grad=dict(max_norm=20),
    )
    by_step = dict(by_epoch=True, convert_to_iter_based=True)
    cfg['param_scheduler'] = [
        dict(type='LinearLR', start_factor=0.1, end=_WARM_UP_EPOCHS, **by_step),
        dict(type='CosineAnnealingLR', begin=_WARM_UP_EPOCHS, end=_EPOCHS, **by_step),
    ]
    if not cfg.get('val_dataloader'):
        centre = [dict(type='CenterCrop', crop_size=side)]
        val = one_view(pipeline[place], centre, test_mode=True)
        cfg['val_dataloader'] = dict(copy.deepcopy(test), dataset=val)
        cfg['val_evaluator'] = copy.deepcopy(cfg['test_evaluator'])
    notes.append(
        'The config has no training recipe, so it gets one for fine-tuning from '
        f'load_from: AdamW at {_RATE}, batch 8, random crops, {_WARM_UP_EPOCHS} epochs of '
        f'warm-up, and cosine decay to epoch {_EPOCHS}.'
    )


def _plain_test(backbone: dict) -> dict:
    side = backbone.get(size_argument(backbone), 224)
    pipeline = [
        dict(type='DecordInit'),
        dict(type='UniformSample', clip_len=backbone.get('t_size', 8), test_mode=True),
        dict(type='DecordDecode'),
        dict(type='Resize', scale=(-1, side)),
        dict(type='CenterCrop', crop_size=side),
        dict(type='FormatShape', input_format='NCTHW'),
        dict(type='PackActionInputs'),
    ]
    dataset = dict(
        type='VideoDataset',
        ann_file='data/val.txt',
        data_prefix=dict(video='data/videos'),
        pipeline=pipeline,
        test_mode=True,
    )
    in_order = dict(type='DefaultSampler', shuffle=False)
    return dict(
        test_dataloader=dict(
            batch_size=1, num_workers=4, sampler=in_order, dataset=dataset
        ),
        test_evaluator=dict(type='AccMetric'),
    )
