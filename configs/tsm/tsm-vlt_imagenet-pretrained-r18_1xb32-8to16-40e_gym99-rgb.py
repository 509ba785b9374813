_base_ = 'tsm-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py'

model = dict(cls_head=dict(num_classes=99))
train_dataloader = dict(dataset=dict(data_root='data/gym99', num_classes=99))
val_dataloader = train_dataloader
test_dataloader = train_dataloader
