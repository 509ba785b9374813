_base_ = '../tsm/tsm-vlt_imagenet-pretrained-r50_1xb32-8to16-40e_sthv1-rgb.py'

model = dict(backbone=dict(type='ResNetMVF'))
