# For a few hundred videos from fixed cameras, on a CPU.
_base_ = 'tsm-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py'

model = dict(
    backbone=dict(frozen_stages=1),
    cls_head=dict(num_classes=2),
    data_preprocessor=dict(blending=dict(type='MixupBlending', num_classes=2, alpha=1)),
)

train_pipeline = [
    dict(type='VideoInit'),
    dict(type='SampleTwiceFrames', min_frames=4, max_frames=16),
    dict(type='VideoDecode'),
    dict(type='RandomResizedCrop', area_range=(0.4, 1.0)),
    dict(type='Resize', scale=(96, 96), keep_ratio=False),
    dict(type='SubtractBackground'),
    *_base_.train_pipeline[5:],
]
test_pipeline = [
    *_base_.test_pipeline[:3],
    dict(type='Resize', scale=(-1, 112)),
    dict(type='CenterCrop', crop_size=112),
    dict(type='SubtractBackground'),
    *_base_.test_pipeline[5:],
]
fights = dict(data_root='data/fights', num_classes=2)
train_dataloader = dict(
    batch_size=15,
    num_workers=1,
    dataset=dict(fights, ann_file='train', pipeline=train_pipeline),
)
val_dataloader = dict(
    num_workers=1, dataset=dict(fights, ann_file='val', pipeline=test_pipeline)
)
test_dataloader = val_dataloader

train_cfg = dict(max_epochs=16, val_interval=4)
val_cfg = dict(frames=[8])
test_cfg = dict(frames=[4, 8, 12, 16])
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type='AdamW', lr=0.0002, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys={'temporal': dict(lr_mult=20)}),
)
param_scheduler = [dict(type='CosineAnnealingLR', convert_to_iter_based=True, end=16)]
auto_scale_lr = dict(base_batch_size=15)
randomness = dict(seed=0)
