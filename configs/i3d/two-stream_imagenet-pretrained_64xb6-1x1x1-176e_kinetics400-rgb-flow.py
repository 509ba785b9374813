_base_ = 'convnet-lstm_imagenet-pretrained_64xb6-25x5x1-176e_kinetics400-rgb.py'

model = dict(
    backbone=dict(type='InceptionTwoStream'),
    cls_head=dict(in_channels=2048),
    data_preprocessor=dict(mean=[127.5] * 23, std=[127.5] * 23),
)

train_pipeline = _base_.train_pipeline[1:]
test_pipeline = _base_.test_pipeline[1:]
train_pipeline[0] = dict(type='SampleFrames', clip_len=1)
test_pipeline[0] = dict(type='SampleFrames', clip_len=1, num_clips=25, test_mode=True)
train_pipeline[1] = test_pipeline[1] = dict(type='RGBFlowDecode')
train_pipeline[4] = dict(type='RGBFlowFlip', flip_ratio=0.5)
raw_train = dict(
    type='RawframeListDataset',
    ann_file='train_frames.txt',
    data_prefix=dict(_delete_=True, img='frames'),
    filename_tmpl='img_{:05d}.jpg',
    pipeline=train_pipeline,
)
train_dataloader = dict(dataset=raw_train)
val_dataloader = dict(
    dataset=dict(raw_train, ann_file='val_frames.txt', pipeline=test_pipeline)
)
test_dataloader = val_dataloader
