_base_ = 'tsm-vlt_imagenet-pretrained-r50_1xb32-8to16-40e_diving48-rgb.py'

model = dict(cls_head=dict(num_classes=174))

# A mirror swaps the classes that name left and right.
mirrored = {2: 4, 4: 2, 30: 41, 41: 30, 52: 66, 66: 52}
train_pipeline = _base_.train_pipeline[1:]
train_pipeline[1] = dict(type='RawFrameDecode')
train_pipeline[4] = dict(type='Flip', flip_ratio=0.5, flip_label_map=mirrored)
test_pipeline = _base_.test_pipeline[1:]
test_pipeline[1] = dict(type='RawFrameDecode')

frames = dict(
    type='RawframeListDataset',
    data_root='data/sthv1',
    data_prefix=dict(_delete_=True, img='videos'),
    filename_tmpl='{:05}.jpg',
    num_classes=174,
)
train_dataloader = dict(dataset=dict(frames, pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(frames, pipeline=test_pipeline))
test_dataloader = val_dataloader
test_cfg = dict(frames=[8, 16])
