"""The zoo's TSM config, as the other side of a benchmark."""

import mmvlt  # noqa: F401  # isort: skip  (it makes the next imports work)
from mmengine import Config

from mmvlt.apis.locate import find_config
from mmvlt.config_tree import find_typed

TSM = 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb'


def stock_tsm(depth: int, frames: int) -> Config:
    """With random weights, and a test on the centre crop."""
    cfg = Config.fromfile(find_config(TSM)).to_dict()
    cfg['test_pipeline'] = cfg['val_pipeline']
    cfg['test_dataloader']['dataset']['pipeline'] = cfg['val_pipeline']
    for sampler in find_typed(cfg, 'SampleFrames'):
        sampler['num_clips'] = frames
    cfg['model']['backbone'].update(
        depth=depth, num_segments=frames, pretrained=None, pretrained2d=False
    )
    cfg['model']['cls_head'].update(
        num_segments=frames, in_channels=512 if depth < 50 else 2048
    )
    # MMAction2's wheel cannot be imported without a mend. None of ours changes its speed.
    return Config({**cfg, 'custom_imports': dict(imports=['mmvlt'])})
