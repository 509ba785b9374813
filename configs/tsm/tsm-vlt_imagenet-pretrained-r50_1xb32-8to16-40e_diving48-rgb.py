_base_ = 'tsm-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb.py'

model = dict(
    backbone=dict(depth=50, pretrained='timm/resnet50.tv_in1k'),
    cls_head=dict(in_channels=2048),
)
