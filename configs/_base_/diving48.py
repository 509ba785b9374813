# The sampling and augmentation of the VLT paper's section 4.2, on Diving48.
train_pipeline = [
    dict(type='VideoInit'),
    dict(type='SampleTwiceFrames', min_frames=8, max_frames=16),
    dict(type='VideoDecode'),
    dict(type='Resize', scale=(256, 256), keep_ratio=False),
    dict(type='RandomCrop', size=224),
    dict(type='Flip', flip_ratio=0.5),
    dict(type='FormatShape', input_format='NCHW'),
    dict(type='PackActionInputs', algorithm_keys=['subvideo_lengths']),
]
test_pipeline = [
    dict(type='VideoInit'),
    # For `inference_recognizer`. Tests take their counts from test_cfg.frames.
    dict(type='SampleSubvideos', frames=16, test_mode=True),
    dict(type='VideoDecode'),
    dict(type='Resize', scale=(256, 256), keep_ratio=False),
    dict(type='CenterCrop', crop_size=224),
    dict(type='FormatShape', input_format='NCHW'),
    dict(type='PackActionInputs', algorithm_keys=['subvideo_lengths']),
]

train_dataloader = dict(
    batch_size=32,
    num_workers=8,
    persistent_workers=True,
    sampler=dict(type='DefaultSampler', shuffle=True),
    collate_fn=dict(type='temporal_pack_collate'),
    dataset=dict(
        type='VideoListDataset',
        data_root='data/diving48',
        ann_file='train.txt',
        data_prefix=dict(video='videos'),
        num_classes=48,
        pipeline=train_pipeline,
    ),
)
val_dataloader = dict(
    train_dataloader,
    batch_size=4,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        train_dataloader['dataset'],
        ann_file='val.txt',
        pipeline=test_pipeline,
        test_mode=True,
    ),
)
test_dataloader = val_dataloader

val_cfg = dict(type='MultiFrameValLoop', frames=[8, 12, 16])
test_cfg = dict(type='MultiFrameTestLoop', frames=[8, 10, 12, 14, 16])
val_evaluator = dict(type='MultiFrameDeltaMetric', reference=None)
test_evaluator = val_evaluator
