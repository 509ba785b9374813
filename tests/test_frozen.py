"""A frozen model against the same model before it was frozen."""

import pytest
import torch
import zoo
from builders import build_vlt, scramble, stock_model_cfg
from mmcv.cnn import ConvModule
from torch import nn

from mmvlt.apis.locate import find_config
from mmvlt.apis.predict.frozen import freeze
from mmvlt.svind import Timeline, pack, tuning, unpack, winograd


def zoo_model(name):
    return zoo.small(find_config(name))['model']


def norms(model):
    return sum(isinstance(m, nn.BatchNorm2d | nn.BatchNorm3d) for m in model.modules())


@pytest.mark.parametrize(
    'stock, options, folds',
    [
        (stock_model_cfg(), {}, True),
        (stock_model_cfg('ResNetTPConv'), {}, True),
        (stock_model_cfg('ResNetACTION'), {}, True),
        (stock_model_cfg(), dict(type='FFNRecognizer', branch_frames=[2, 4]), True),
        (stock_model_cfg(), dict(length_knots=[2, 8]), False),
        (zoo_model('x3d_s_13x6x1_facebook-kinetics400-rgb'), {}, True),
        (zoo_model('slowonly_r50_8xb16-8x8x1-256e_kinetics400-rgb'), {}, True),
    ],
    ids=['tsm', 'tpconv', 'action', 'ffn', 'knots', 'x3d', 'slowonly'],
)
@torch.no_grad()
def test_a_frozen_model_gives_the_same_logits(stock, options, folds):
    model = scramble(build_vlt(stock, **options)).double().eval()
    clips = [torch.randn(n, 3, 32, 32, dtype=torch.float64) for n in (4, 2)]
    expected = torch.cat([model.forward_clips([clip]) for clip in clips])
    before = norms(model)
    freeze(model)
    assert (norms(model) < before) == folds
    torch.testing.assert_close(model.forward_clips(clips), expected, atol=0, rtol=1e-8)


@pytest.mark.parametrize(
    'options',
    [
        dict(conv_cfg=dict(type='ConvWS')),
        dict(with_spectral_norm=True),
        dict(order=('conv', 'act', 'norm')),
        dict(norm_cfg=dict(type='BN', track_running_stats=False)),
        dict(norm_cfg=dict(type='BN', affine=False)),
        dict(norm_cfg=dict(type='GN', num_groups=2)),
        dict(norm_cfg=None),
        dict(efficient_conv_bn_eval=True),
    ],
    ids=str,
)
@torch.no_grad()
def test_unusual_blocks_keep_their_results(options):
    block = ConvModule(3, 4, 3, **{'norm_cfg': dict(type='BN'), **options})
    block, frames = scramble(block).eval(), torch.randn(2, 3, 5, 5)
    expected = block(frames)
    freeze(block)
    torch.testing.assert_close(block(frames), expected)


@torch.no_grad()
def test_only_a_frozen_layer_keeps_its_transformed_kernels(monkeypatch):
    monkeypatch.setattr(tuning, 'cpu_kind', lambda: 'AVX2')
    conv, frames = nn.Conv2d(256, 64, 3, padding=1), torch.randn(4, 256, 16, 16)

    def check():
        packed = conv(pack(frames, Timeline([4], 'cpu')))
        torch.testing.assert_close(unpack(packed), conv(frames), atol=1e-4, rtol=0)

    check()
    conv.weight.data.neg_()  # As mmengine's EMA swaps weights, with no new version.
    check()
    freeze(conv)
    check()
    monkeypatch.delattr(winograd, '_OF_KERNEL')
    check()
