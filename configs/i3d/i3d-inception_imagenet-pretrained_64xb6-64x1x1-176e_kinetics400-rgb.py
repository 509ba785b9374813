_base_ = '../_base_/i3d_recipe.py'

model = dict(
    type='VLTRecognizer',
    backbone=dict(type='InceptionI3D', pretrained='torchvision://googlenet'),
    cls_head=dict(
        type='SeparatedPoolingHead',
        base='I3DHead',
        num_classes=400,
        in_channels=1024,
        average_clips='prob',
        loss_consistency=None,
    ),
    data_preprocessor=dict(mean=[127.5] * 3, std=[127.5] * 3, format_shape='NCTHW'),
)

train_pipeline = [
    dict(type='VideoInit'),
    dict(
        type='SampleSubvideos', frames=64, window=dict(type='SampleFrames', clip_len=64)
    ),
    dict(type='VideoDecode'),
    dict(type='Resize', scale=(-1, 256)),
    dict(type='RandomCrop', size=224),
    dict(type='Flip', flip_ratio=0.5),
    dict(type='FormatShape', input_format='NCHW'),
    dict(type='PackActionInputs', algorithm_keys=['subvideo_lengths']),
]
# Ten seconds in one pass. A shorter video loops.
test_pipeline = [
    train_pipeline[0],
    dict(
        type='SampleSubvideos',
        frames=250,
        test_mode=True,
        window=dict(type='SampleFrames', clip_len=250, test_mode=True),
    ),
    *train_pipeline[2:4],
    dict(type='CenterCrop', crop_size=224),
    *train_pipeline[6:],
]
packed = dict(type='temporal_pack_collate')
train_dataloader = dict(collate_fn=packed, dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(collate_fn=packed, dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader

val_cfg = dict(type='MultiFrameValLoop', frames=[250])
test_cfg = dict(type='MultiFrameTestLoop', frames=[250])
val_evaluator = dict(type='MultiFrameDeltaMetric')
test_evaluator = val_evaluator
