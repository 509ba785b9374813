# The same model and schedule, trained at 16 frames only.
_base_ = 'tpconv-vlt_demo.py'

model = dict(cls_head=dict(loss_consistency=None))
train_pipeline = _base_.train_pipeline
train_pipeline[1] = dict(type='SampleSubvideos', frames=16)
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
