_base_ = 'two-stream_imagenet-pretrained_64xb6-1x1x1-176e_kinetics400-rgb-flow.py'

model = dict(backbone=dict(fused=True), cls_head=dict(in_channels=512))

train_pipeline = _base_.train_pipeline
test_pipeline = _base_.test_pipeline
train_pipeline[0] = dict(type='SampleFrames', clip_len=5, frame_interval=10)
test_pipeline[0] = dict(train_pipeline[0], num_clips=5, test_mode=True)
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
