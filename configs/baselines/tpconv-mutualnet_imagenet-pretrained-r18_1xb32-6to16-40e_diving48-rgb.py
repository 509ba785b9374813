_base_ = '../tpconv/tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py'

model = dict(
    type='MutualNetRecognizer',
    sub_frames=[*range(6, 17)],
    sub_passes=1,
    cls_head=dict(loss_consistency=None),
)
train_pipeline = _base_.train_pipeline
train_pipeline[1] = dict(type='SampleSubvideos', frames=16)
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
