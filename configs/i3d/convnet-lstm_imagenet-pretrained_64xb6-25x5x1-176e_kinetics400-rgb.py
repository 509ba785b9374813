_base_ = '../_base_/i3d_recipe.py'

model = dict(
    type='Recognizer3D',
    backbone=dict(type='InceptionLSTM', pretrained='torchvision://googlenet'),
    cls_head=dict(
        type='I3DHead', num_classes=400, in_channels=512, average_clips='prob'
    ),
    data_preprocessor=dict(
        type='ActionDataPreprocessor',
        mean=[127.5] * 3,
        std=[127.5] * 3,
        format_shape='NCTHW',
    ),
)

train_pipeline = [
    dict(type='VideoInit'),
    dict(type='SampleFrames', clip_len=25, frame_interval=5),
    dict(type='VideoDecode'),
    dict(type='Resize', scale=(-1, 256)),
    dict(type='RandomCrop', size=224),
    dict(type='Flip', flip_ratio=0.5),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
test_pipeline = [
    train_pipeline[0],
    dict(type='SampleFrames', clip_len=50, frame_interval=5, test_mode=True),
    *train_pipeline[2:4],
    dict(type='CenterCrop', crop_size=224),
    *train_pipeline[6:],
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader

val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
val_evaluator = dict(type='AccMetric')
test_evaluator = val_evaluator
