_base_ = 'tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py'

model = dict(cls_head=dict(num_classes=288))
train_dataloader = dict(dataset=dict(data_root='data/gym288', num_classes=288))
val_dataloader = train_dataloader
test_dataloader = train_dataloader
val_evaluator = dict(reference=None)
test_evaluator = val_evaluator
