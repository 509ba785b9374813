"""Every zoo config keeps the guarantee or is refused."""

import json
from importlib.util import find_spec

import pytest
import torch
import zoo
from builders import build_vlt, scramble
from mmaction.registry import MODELS
from mmengine import Config
from reference import guarantee_errors

from mmvlt import convert_config
from mmvlt.apis.convert import convert_file
from mmvlt.apis.launch import run_tool
from mmvlt.apis.locate import find_config

SUPPORTED = {
    *(
        'c2d',
        'csn',
        'i3d',
        'mvit',
        'r2plus1d',
        'slowfast',
        'slowonly',
        'swin',
        'timesformer',
    ),
    *('tpn', 'tsm', 'tsn', 'uniformer', 'uniformerv2', 'videomae', 'videomaev2', 'x3d'),
}
REFUSED = {
    'c3d': r'backbone\.fc6',
    'tanet': r'tam\.G',
    'trn': r'cls_head\.consensus',
    'tin': 'offset_net',
    'omnisource': 'not one clip classifier',
    'mobileone': 'mmpretrain',
    'rn101-32x4d': 'mmcls',
}
TSM = 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb'
I3D = 'i3d_imagenet-pretrained-r50-nl-dot-product_8xb8-32x2x1-100e_kinetics400-rgb'
V2 = 'uniformerv2-base-p16-res224_clip_8xb32-u8_kinetics400-rgb'
# Options that no zoo config switches on.
VARIANTS = {
    'temporal-pool': (TSM, dict(temporal_pool=True), dict(temporal_pool=True)),
    'with-cp': (I3D, dict(with_cp=True), {}),
    'frozen': (I3D, dict(frozen_stages=1, norm_eval=True), {}),
    'local-blocks': (V2, dict(no_lmhra=False, temporal_downsample=True), {}),
    'max-pool': ('x3d_s_13x6x1_facebook-kinetics400-rgb', {}, dict(spatial_type='max')),
}


def refusal(file):
    reason = REFUSED.get(zoo.family(file))
    for word in ('mobileone', 'rn101-32x4d'):
        if word in file.name and not find_spec(REFUSED[word]):
            reason = REFUSED[word]
    return reason


def distinct_models():
    models = {}
    for file in zoo.FILES:
        if not refusal(file):
            model = zoo.small(file)['model']
            parts = {**model['backbone'], 'head': model['cls_head']['type']}
            parts.update(neck=model.get('neck'), family=zoo.family(file))
            for idle in ('drop_path_rate', 'num_segments', 'clip_pretrained'):
                parts.pop(idle, None)
            models.setdefault(
                str(sorted(parts.items())), pytest.param(model, id=file.stem)
            )
    for label, (name, backbone, head) in VARIANTS.items():
        model = zoo.small(find_config(name))['model']
        model['backbone'].update(backbone)
        model['cls_head'].update(head)
        models[label] = pytest.param(model, id=label)
    return list(models.values())


def lengths_for(model):
    """Odd and unequal wherever the stock network allows."""
    backbone = model['backbone']
    if rate := backbone.get('resample_rate'):
        return [3 * rate, rate, 2 * rate]
    if backbone.get('temporal_pool') or backbone.get('temporal_downsample'):
        return [6, 2, 4]
    return [11, 5, 9] if backbone['type'] == 'ResNet3d' else [7, 3, 5]


def test_the_zoo_has_the_families_named_here():
    assert {zoo.family(file) for file in zoo.FILES if not refusal(file)} == SUPPORTED


@pytest.mark.parametrize('stock', distinct_models())
def test_the_guarantee_and_strict_loading(stock, own_kernels):
    model = scramble(zoo.without_chance(build_vlt(stock)))
    lengths = lengths_for(stock)
    for way, split in dict(
        eval=lengths, equal=lengths[1:2] * 2, lockstep=lengths
    ).items():
        if way == 'lockstep' and stock['backbone'].get('with_cp'):
            continue  # The reference's threads are gone when its blocks rerun.
        model.zero_grad()
        errors = guarantee_errors(
            model,
            lambda length: zoo.build_stock(stock, length),
            split,
            way,
            channels=stock['backbone'].get('in_channels', 3),
        )
        assert all(error < 1e-6 for error in errors.values()), (way, errors)
    weights = scramble(zoo.build_stock(stock)).double().state_dict()
    model.cpu().load_state_dict(weights)
    torch.testing.assert_close({k: model.state_dict()[k] for k in weights}, weights)


@pytest.mark.parametrize('file', zoo.FILES, ids=lambda file: file.stem)
def test_a_config_keeps_its_recipe_or_is_refused(file):
    stock = Config(zoo.small(file))
    if reason := refusal(file):
        with pytest.raises(ValueError, match=reason):
            convert_config(stock, (8, 8))
        return
    cfg = convert_config(stock, (8, 8))
    assert cfg.model.backbone == stock.model.backbone
    for key in ('optim_wrapper', 'param_scheduler', 'train_cfg', 'auto_scale_lr'):
        assert key not in stock or cfg[key] == stock[key]
    blending = stock.model.get('data_preprocessor', {}).get('blending')
    assert cfg.model.data_preprocessor.get('blending') == blending
    for stage in ('train', 'val', 'test'):
        steps = cfg[f'{stage}_pipeline']
        assert steps[-2]['input_format'] == 'NCHW'
        for step in stock.get(f'{stage}_pipeline', [])[:-2]:
            assert step in steps or any(w in step['type'] for w in ('Sample', 'Decord'))


def richest(name):
    """The family's config for videos with the most steps in its training recipe."""
    files = [f for f in zoo.FILES if zoo.family(f) == name and not refusal(f)]
    files = [f for f in files if 'RawFrame' not in str(zoo.small(f))] or files
    return max(files, key=lambda f: len(zoo.small(f).get('train_pipeline', ())))


@pytest.mark.parametrize('name', sorted(SUPPORTED))
def test_a_family_trains_and_tests_through_the_stock_tools(name, videos, tmp_path):
    stock = zoo.small(richest(name))
    Config(stock).dump(tmp_path / 'stock.py')
    start = scramble(zoo.build_stock(stock['model'])).state_dict()
    torch.save(dict(state_dict=start), tmp_path / 'stock.pth')
    config, frames = tmp_path / 'my.py', (8, 16) if name == 'slowfast' else (5, 6)
    convert_file(
        tmp_path / 'stock.py', config, frames=frames, data=videos, size=zoo.SIDE
    )

    options = ['--work-dir', str(tmp_path), '--cfg-options', 'train_cfg.max_epochs=1']
    options += ['train_dataloader.batch_size=4', 'log_level=WARNING', 'val_cfg=None']
    options += ['val_dataloader=None', 'val_evaluator=None']
    for loader in ('train_dataloader', 'test_dataloader'):
        options += [f'{loader}.num_workers=0', f'{loader}.persistent_workers=False']
    options += ['test_dataloader.dataset.indices=2']
    run_tool('train', [str(config), *options, f'load_from={tmp_path / "stock.pth"}'])
    checkpoint = tmp_path / 'epoch_1.pth'
    run_tool('test', [str(config), str(checkpoint), *options])

    report = json.loads((tmp_path / 'frames.json').read_text())
    assert (int(min(report['top1'], key=int)), len(report['top1']) > 1) == (
        frames[0],
        True,
    )
    trained = torch.load(checkpoint)['state_dict']
    first = next(key for key, value in start.items() if value.ndim > 3)
    assert 0 < (trained[first] - start[first]).norm() < start[first].norm()
    MODELS.build(Config.fromfile(config).model).load_state_dict(trained)
