# The I3D paper's optimizer and batch; 176 epochs of Kinetics are its 110,000 steps. It
# lowers the rate when the validation loss stalls, so these milestones are ours.
_base_ = 'runtime.py'

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=176, val_interval=4)
optim_wrapper = dict(
    optimizer=dict(type='SGD', lr=0.1, momentum=0.9, weight_decay=1e-7)
)
param_scheduler = [dict(type='MultiStepLR', milestones=[120, 160], gamma=0.1)]
auto_scale_lr = dict(enable=False, base_batch_size=384)

train_dataloader = dict(
    batch_size=6,
    num_workers=6,
    persistent_workers=True,
    drop_last=True,
    sampler=dict(type='DefaultSampler', shuffle=True),
    dataset=dict(
        type='VideoListDataset',
        data_root='data/kinetics400',
        ann_file='train.txt',
        data_prefix=dict(video='videos'),
        num_classes=400,
    ),
)
val_dataloader = dict(
    train_dataloader,
    batch_size=1,
    drop_last=False,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(train_dataloader['dataset'], ann_file='val.txt', test_mode=True),
)
test_dataloader = val_dataloader
