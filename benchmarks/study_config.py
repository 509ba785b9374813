# The study's network and recipe. `study.py` points it at the videos.
_base_ = '../configs/demo/tpconv-vlt_demo.py'

# A 3D ResNet of two narrow blocks, with no temporal stride. It sees 13 frames at a time.
model = dict(
    backbone=dict(
        _delete_=True,
        type='ResNet3d',
        depth=18,
        pretrained2d=False,
        base_channels=16,
        conv1_kernel=(5, 3, 3),
        conv1_stride_t=1,
        pool1_stride_t=1,
        with_pool2=False,
        num_stages=2,
        stage_blocks=(1, 1),
        out_indices=(1,),
        spatial_strides=(1, 2),
        temporal_strides=(1, 1),
        dilations=(1, 1),
        inflate=(1, 1),
        non_local=(0, 0),
        zero_init_residual=False,
    ),
    cls_head=dict(base='I3DHead', num_classes=20, in_channels=32, init_std=0.1),
    data_preprocessor=dict(format_shape='NCTHW'),
)

train_pipeline = [dict(type='KeepDecoded'), *_base_.train_pipeline]
test_pipeline = [dict(type='KeepDecoded'), *_base_.test_pipeline]
train_dataloader = dict(batch_size=32, dataset=dict(pipeline=train_pipeline))
test_dataloader = dict(
    batch_size=32, dataset=dict(ann_file='test', pipeline=test_pipeline)
)
train_cfg = dict(max_epochs=16)
optim_wrapper = dict(optimizer=dict(type='KernelMuon', lr=0.01, weight_decay=0.25))
param_scheduler = [dict(type='CosineAnnealingLR', convert_to_iter_based=True)]
log_level = 'WARNING'
