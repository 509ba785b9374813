model = dict(
    type='VLTRecognizer',
    backbone=dict(type='ResNetTSM', depth=18, pretrained='timm/resnet18.tv_in1k'),
    cls_head=dict(
        type='SeparatedPoolingHead',
        base='TSMHead',
        num_classes=48,
        in_channels=512,
        dropout_ratio=0.5,
        average_clips='prob',
        loss_consistency=dict(
            type='ConsistencyLoss', loss_weight=0.4, temperature=0.05
        ),
    ),
    data_preprocessor=dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]),
)
