_base_ = 'i3d-inception_imagenet-pretrained_64xb6-64x1x1-176e_kinetics400-flow.py'

load_from = 'weights/flow_imagenet.pt'
model = dict(cls_head=dict(num_classes=101))
train_dataloader = dict(dataset=dict(data_root='data/ucf101', num_classes=101))
val_dataloader = train_dataloader
test_dataloader = train_dataloader

train_cfg = dict(max_epochs=50)
optim_wrapper = dict(optimizer=dict(lr=0.01))
param_scheduler = [dict(type='MultiStepLR', milestones=[30, 45], gamma=0.1)]
auto_scale_lr = dict(base_batch_size=96)
