_base_ = '../tsm/tsm-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py'

model = dict(backbone=dict(type='ResNetTPConv'))
val_evaluator = dict(reference='diving48')
test_evaluator = val_evaluator
