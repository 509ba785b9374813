# Section 4.2 of the VLT paper.
train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=40, val_interval=1)
optim_wrapper = dict(
    optimizer=dict(type='SGD', lr=0.01, momentum=0.9, weight_decay=0.0005)
)
param_scheduler = [dict(type='MultiStepLR', milestones=[20, 30, 35], gamma=0.1)]
auto_scale_lr = dict(enable=False, base_batch_size=32)
