_base_ = 'i3d-inception_imagenet-pretrained_64xb6-64x1x1-176e_kinetics400-rgb.py'

model = dict(
    cls_head=dict(
        loss_consistency=dict(
            _delete_=True, type='ConsistencyLoss', loss_weight=0.4, temperature=0.05
        )
    )
)

# Every count spans a window of 64 frames, and a test takes four windows.
window = dict(type='SampleFrames', clip_len=64)
train_pipeline = _base_.train_pipeline
train_pipeline[1] = dict(
    type='SampleTwiceFrames', min_frames=32, max_frames=64, window=window
)
test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(
    type='SampleSubvideos',
    frames=64,
    test_mode=True,
    window=dict(window, num_clips=4, test_mode=True),
)
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
val_cfg = dict(frames=[32, 64])
test_cfg = dict(frames=[32, 48, 64])
