_base_ = '../tsm/tsm-vlt_imagenet-pretrained-r18_1xb15-4to16-16e_fights-rgb.py'

model = dict(backbone=dict(type='ResNetTPConv'))
