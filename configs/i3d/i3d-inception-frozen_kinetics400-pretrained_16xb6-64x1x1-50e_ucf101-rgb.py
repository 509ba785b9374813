_base_ = 'i3d-inception_kinetics400-pretrained_16xb6-64x1x1-50e_ucf101-rgb.py'

model = dict(backbone=dict(frozen=True))
