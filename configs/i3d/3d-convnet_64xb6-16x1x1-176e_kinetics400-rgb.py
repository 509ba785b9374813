_base_ = 'convnet-lstm_imagenet-pretrained_64xb6-25x5x1-176e_kinetics400-rgb.py'

model = dict(
    backbone=dict(_delete_=True, type='ConvNet3D'), cls_head=dict(in_channels=4096)
)

train_pipeline = _base_.train_pipeline
test_pipeline = _base_.test_pipeline
train_pipeline[1] = dict(type='SampleFrames', clip_len=16)
test_pipeline[1] = dict(type='SampleFrames', clip_len=16, num_clips=15, test_mode=True)
train_pipeline[3] = test_pipeline[3] = dict(type='Resize', scale=(-1, 128))
train_pipeline[4] = dict(type='RandomCrop', size=112)
test_pipeline[4] = dict(type='CenterCrop', crop_size=112)
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
