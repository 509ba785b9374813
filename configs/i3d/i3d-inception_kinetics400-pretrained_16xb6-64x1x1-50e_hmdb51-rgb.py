_base_ = 'i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_ucf101-rgb.py'

model = dict(cls_head=dict(num_classes=51))
train_dataloader = dict(dataset=dict(data_root='data/hmdb51', num_classes=51))
val_dataloader = train_dataloader
test_dataloader = train_dataloader
