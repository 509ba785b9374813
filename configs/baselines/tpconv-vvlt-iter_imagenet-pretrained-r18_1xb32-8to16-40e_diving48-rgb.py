_base_ = '../tpconv/tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py'

model = dict(cls_head=dict(loss_consistency=None))
train_pipeline = _base_.train_pipeline
train_pipeline[1] = dict(type='SampleBatchLength')
train_dataloader = dict(
    batch_sampler=dict(
        type='OneLengthBatchSampler',
        frames=[*range(8, 17)],
        per='iter',
        drop_last=False,
    ),
    dataset=dict(pipeline=train_pipeline),
)
