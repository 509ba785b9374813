_base_ = '../tsm/tsm-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py'

model = dict(backbone=dict(type='ResNetMVF'))
