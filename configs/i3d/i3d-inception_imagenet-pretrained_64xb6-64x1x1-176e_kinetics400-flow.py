_base_ = 'i3d-inception_imagenet-pretrained_64xb6-64x1x1-176e_kinetics400-rgb.py'

model = dict(
    backbone=dict(in_channels=2),
    data_preprocessor=dict(mean=[127.5] * 2, std=[127.5] * 2),
)

train_pipeline = _base_.train_pipeline[1:]
test_pipeline = _base_.test_pipeline[1:]
train_pipeline[1] = test_pipeline[1] = dict(type='RawFrameDecode')
raw_train = dict(
    type='RawframeListDataset',
    ann_file='train_frames.txt',
    data_prefix=dict(_delete_=True, img='frames'),
    modality='Flow',
    filename_tmpl='{}_{:05d}.jpg',
    pipeline=train_pipeline,
)
train_dataloader = dict(dataset=raw_train)
val_dataloader = dict(
    dataset=dict(raw_train, ann_file='val_frames.txt', pipeline=test_pipeline)
)
test_dataloader = val_dataloader
