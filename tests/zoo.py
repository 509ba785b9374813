"""MMAction2's zoo configs, shrunk in width and depth but not in kind."""

import copy
from functools import cache

import torch
from mmaction.models import ResNet
from mmaction.models.backbones.resnet import Bottleneck
from mmaction.registry import MODELS
from mmengine import Config
from mmengine.model import revert_sync_batchnorm

from mmvlt.apis.convert.pipelines import resize
from mmvlt.apis.locate import shipped
from mmvlt.config_tree import walk

ROOT = shipped('mmaction', 'configs') / 'recognition'
FILES = sorted(ROOT.rglob('*.py'))
CLASSES = 4
SIDE = 32
# One bottleneck a stage: TSM's non-local blocks need that kind.
ResNet.arch_settings[14] = (Bottleneck, (1, 1, 1, 1))


def family(file):
    return file.relative_to(ROOT).parts[0]


def _resnet3d(backbone, channels):
    backbone.update(stage_blocks=(1, 2, 1, 1), base_channels=channels)
    backbone['depth'] = min(backbone['depth'], 50)
    if isinstance(backbone.get('inflate', (1,))[0], tuple):
        backbone['inflate'] = (1, (1, 0), 1, 0)
    if 'non_local' in backbone:
        backbone['non_local'] = (0, (0, 1), 1, 0)
    return channels * (32 if backbone['depth'] == 50 else 8)


def _shrink_backbone(backbone):
    """Change it in place, and return the channels of its features."""
    kind = backbone['type']
    if kind in ('ResNet', 'C2D', 'ResNetTSM'):
        if 'non_local' in backbone:
            backbone.update(depth=14, non_local=((0,), (1,), (1,), (0,)))
            return 2048
        backbone['depth'] = 18
        return 512
    if kind == 'ResNet3dSlowFast':
        return _resnet3d(backbone['slow_pathway'], 16) + _resnet3d(
            backbone['fast_pathway'], 2
        )
    if kind.startswith(('ResNet3d', 'ResNet2Plus1d')):
        return _resnet3d(backbone, 8)
    if kind.startswith('timm.'):
        backbone.update(embed_dim=8, depths=(1, 2, 1, 1), num_heads=(1, 1, 2, 2))
        backbone.update(img_size=SIDE, window_size=2)
        return 64
    if kind.startswith('torchvision.'):
        backbone['type'] = 'torchvision.squeezenet1_1'
        return 512
    swin = dict(embed_dims=8, depths=[2, 2, 1, 1], num_heads=[1, 1, 2, 2])
    mvit = dict(embed_dims=8, num_layers=4, num_heads=1, downscale_indices=[1, 2, 3])
    vit = dict(img_size=SIDE, embed_dims=16, num_heads=2)
    v2 = dict(
        input_resolution=SIDE, patch_size=16, width=16, n_dim=16, heads=2, n_head=2
    )
    changes, channels = {
        'MobileNetV2TSM': (dict(widen_factor=0.25), 1280),
        'X3D': (dict(gamma_d=1), 432),
        'SwinTransformer3D': (dict(arch=swin, window_size=(2, 3, 3)), 64),
        'MViT': (dict(arch=mvit, spatial_size=SIDE, temporal_size=16), 64),
        'TimeSformer': (dict(vit, num_transformer_layers=2), 16),
        'VisionTransformer': (dict(vit, depth=2), 16),
        'UniFormer': (dict(depth=[1] * 4, embed_dim=[8, 8, 16, 16], head_dim=8), 16),
        'UniFormerV2': (
            dict(v2, layers=3, return_list=[1, 2], n_layers=2, t_size=8),
            16,
        ),
    }.get(kind, ({}, None))
    backbone.update(changes)
    return channels


@cache
def _small(file):
    cfg = Config.fromfile(file).to_dict()
    model = cfg['model']
    for node in walk(model):
        for key in ('pretrained', 'init_cfg', 'channel_map'):
            node.pop(key, None)
        if 'num_classes' in node:
            node['num_classes'] = CLASSES
    for pathway in ('slow_pathway', 'fast_pathway', None):
        part = model['backbone'].get(pathway, model['backbone'])
        if part['type'].lower().startswith(('resnet3d', 'resnet2plus1d')):
            part['pretrained'] = None
    if cfg.get('test_dataloader') or cfg.get('train_dataloader'):
        resize(cfg, SIDE, [])
    channels = _shrink_backbone(model['backbone'])
    if neck := model.get('neck'):
        levels, width = (channels // 2, channels), (64, 64)
        neck.update(in_channels=levels, out_channels=64)
        neck['spatial_modulation_cfg'].update(in_channels=levels, out_channels=channels)
        neck['level_fusion_cfg'].update(
            in_channels=width, mid_channels=width, out_channels=32
        )
        neck['aux_head_cfg']['out_channels'] = CLASSES
    elif channels:
        model['cls_head']['in_channels'] = channels
    return cfg


def small(file):
    return copy.deepcopy(_small(file))


def without_chance(model):
    """Dropout and stochastic depth off."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
        if hasattr(module, 'drop_prob'):
            module.drop_prob = 0.0
    return model


def build_stock(model, length=None):
    """The stock recognizer, built for ``length`` frames as its users would."""
    model = copy.deepcopy(model)
    backbone, head = model['backbone'], model['cls_head']
    if length:
        argument = {
            'ResNetTSM': 'num_segments',
            'MobileNetV2TSM': 'num_segments',
            'TimeSformer': 'num_frames',
            'VisionTransformer': 'num_frames',
            'UniFormerV2': 't_size',
        }.get(backbone['type'])
        if argument:
            backbone[argument] = length
        if head['type'] == 'TSMHead':
            head['num_segments'] = length
    if backbone['type'].startswith('timm.swin'):  # One config predates timm's layout.
        backbone['feature_shape'] = 'NHWC'
    return without_chance(revert_sync_batchnorm(MODELS.build(model)))
