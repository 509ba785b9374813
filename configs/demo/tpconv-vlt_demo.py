# The first stage of TP-Conv R18, from scratch, on the videos that `mmvlt demo` writes.
_base_ = ['../_base_/tsm_r18.py', '../_base_/runtime.py']

model = dict(
    backbone=dict(
        type='ResNetTPConv',
        pretrained=None,
        num_stages=1,
        strides=(1,),
        dilations=(1,),
        out_indices=(0,),
        # With no image features to preserve, random temporal filters see motion sooner.
        init_cfg=dict(type='Kaiming', layer=['Conv2d', 'Conv3d']),
    ),
    cls_head=dict(num_classes=4, in_channels=64, dropout_ratio=0.0),
)

train_pipeline = [
    dict(type='VideoInit'),
    dict(type='SampleTwiceFrames', min_frames=4, max_frames=16),
    dict(type='VideoDecode'),
    dict(type='FormatShape', input_format='NCHW'),
    dict(type='PackActionInputs', algorithm_keys=['subvideo_lengths']),
]
test_pipeline = [
    train_pipeline[0],
    dict(type='SampleSubvideos', frames=16, test_mode=True),
    *train_pipeline[2:],
]
train_dataloader = dict(
    batch_size=12,
    sampler=dict(type='DefaultSampler', shuffle=True),
    collate_fn=dict(type='temporal_pack_collate'),
    dataset=dict(
        type='VideoListDataset',
        data_root='mmvlt_demo/demo_videos',
        ann_file='train',
        pipeline=train_pipeline,
    ),
)
test_dataloader = dict(
    train_dataloader,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        train_dataloader['dataset'],
        ann_file='val',
        pipeline=test_pipeline,
        test_mode=True,
    ),
)

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=6)
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=0.003, weight_decay=0.05))
param_scheduler = [dict(type='CosineAnnealingLR', convert_to_iter_based=True, end=6)]
test_cfg = dict(type='MultiFrameTestLoop', frames=[4, 6, 8, 10, 12, 14, 16])
test_evaluator = dict(type='MultiFrameDeltaMetric')
default_hooks = dict(checkpoint=dict(max_keep_ckpts=1, save_best=None))
randomness = dict(seed=0)
