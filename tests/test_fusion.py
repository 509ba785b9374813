"""Our batch norm and max pool against torch, in a CPU's steps and in a GPU's."""

import copy

import pytest
import torch
import torch.nn.functional as F
from builders import scramble
from gradients import assert_same, derivatives, frames_of, operations, packed_pass
from mmaction.models.backbones import resnet, resnet3d
from mmaction.models.backbones.resnet_tsm import TemporalShift
from mmaction.models.common import Conv2plus1d
from mmcv.cnn import ConvModule
from mmengine.model import revert_sync_batchnorm
from reference import DEVICE, relative_error
from torch import nn

from mmvlt.svind import cpu, gpu, unpack
from mmvlt.svind.norm import normalised
from mmvlt.svind.packed import as_volume


@pytest.fixture(params=['cpu', 'gpu'])
def device(request, monkeypatch):
    """With no GPU, Triton's interpreter runs its kernels."""
    if request.param == 'gpu':
        pytest.importorskip('triton')
        monkeypatch.setattr(gpu, 'has_kernels', lambda x: True)
        return DEVICE
    monkeypatch.setattr(cpu, 'FEWEST_VALUES', 1)
    monkeypatch.setattr(cpu, 'VALUES_PER_THREAD', 100)
    return 'cpu'


def shortcut(**options):
    return ConvModule(
        8, 12, 1, 2, act_cfg=None, **{'norm_cfg': dict(type='BN'), **options}
    )


def shifted(block):
    block.conv1.conv = TemporalShift(block.conv1.conv, num_segments=3, shift_div=4)
    return block


# Each with its number of batch norms that fuse, and of ReLUs that are left.
BLOCKS = {
    'basic': (lambda: resnet.BasicBlock(8, 8), 2, 0),
    'bottleneck': (lambda: resnet.Bottleneck(8, 3, 2, downsample=shortcut()), 4, 0),
    'tsm': (lambda: shifted(resnet.Bottleneck(8, 3, 2, downsample=shortcut())), 4, 0),
    'rerun': (lambda: resnet.Bottleneck(8, 2, with_cp=True), None, 1),
    'leaky': (lambda: resnet.BasicBlock(8, 8, act_cfg=dict(type='LeakyReLU')), 2, 0),
    'cumulative': (
        lambda: resnet.BasicBlock(8, 8, norm_cfg=dict(type='BN', momentum=None)),
        0,
        2,
    ),
    'once synchronised 3d': (
        lambda: revert_sync_batchnorm(
            resnet3d.BasicBlock3d(8, 8, norm_cfg=dict(type='SyncBN'))
        ),
        2,
        0,
    ),
    'norm first': (
        lambda: ConvModule(
            8, 4, 1, norm_cfg=dict(type='BN'), order=('norm', 'conv', 'act')
        ),
        0,
        1,
    ),
    'basic 3d': (lambda: resnet3d.BasicBlock3d(8, 8), 2, 0),
    'non-local 3d': (
        lambda: resnet3d.Bottleneck3d(8, 2, non_local=True, non_local_cfg={}),
        3,
        0,
    ),
    '2+1 3d': (lambda: Conv2plus1d(8, 3, 3, padding=1), 1, 0),
}


@pytest.mark.parametrize('training', [True, False])
@pytest.mark.parametrize('name', BLOCKS)
def test_a_fused_block_equals_stock(device, name, training):
    build, fused, relus = BLOCKS[name]
    stock = scramble(build()).to(device, torch.float64).train(training)
    ours, frames, volume = (
        copy.deepcopy(stock),
        frames_of(3, 8, 5, 4, device=device),
        '3d' in name,
    )
    actual = packed_pass(ours, frames, [3], volume)
    expected = stock(as_volume(frames).contiguous() if volume else frames)
    assert operations(actual).count('ReluBackward0') == relus
    assert ('_ForkedBackward' in operations(actual)) == (
        name == 'tsm' and gpu.has_kernels(frames)
    )
    if fused is None:  # Blocks that rerun take only `backward`.
        actual.square().sum().backward()
        expected.square().sum().backward()
        assert_same(*([p.grad for p in each.parameters()] for each in (ours, stock)))
    else:
        assert operations(actual).count('_NormBackward') == fused
        assert_same(
            derivatives(actual, [frames, *ours.parameters()]),
            derivatives(expected, [frames, *stock.parameters()]),
        )
    assert_same(ours.state_dict(), stock.state_dict())


@pytest.mark.parametrize(
    'name',
    ['relu', 'conv1', 'conv2', 'conv2.bn', 'conv1.conv', 'conv1.bn', 'conv1.activate'],
)
def test_a_hook_sees_what_it_would_in_stock(device, name):
    stock = scramble(shifted(resnet.BasicBlock(8, 8))).to(device, torch.float64)
    ours, frames, seen = copy.deepcopy(stock), frames_of(3, 8, 4, 4, device=device), []
    for block in (ours, stock):
        block.get_submodule(name).register_forward_hook(
            lambda _, args, out: seen.append(unpack(out).clone())
        )
    assert_same(packed_pass(ours, frames, [3]), stock(frames))
    assert_same(*seen)


@pytest.mark.parametrize(
    'dtype, tolerance', [(torch.float32, 1e-4), (torch.float16, 2e-3)]
)
@pytest.mark.parametrize('shape', [(7, 3, 61, 59), (3, 130, 15, 14)])
def test_sums_over_many_tiles_of_values_far_from_zero(device, shape, dtype, tolerance):
    if not gpu.has_kernels(torch.ones(1)):
        if dtype == torch.float16:
            pytest.skip('a CPU leaves half precision to torch')
        tolerance *= 5  # The statistics are torch's own, which adds them up one by one.
    norm = scramble(nn.BatchNorm2d(shape[1])).to(device)
    exact = copy.deepcopy(norm).double()
    x, residual = (
        frames_of(*shape, dtype=dtype, device=device) + 100,
        frames_of(*shape, dtype=dtype, device=device),
    )
    actual = normalised(norm, x, True, residual)
    # The same units pass the ReLU, however near to zero they are.
    expected = exact(x.double()) + residual
    assert relative_error(actual, expected.relu()) < tolerance
    direction = torch.randn_like(actual)
    ours = torch.autograd.grad(actual, [x, residual, *norm.parameters()], direction)
    wanted = torch.autograd.grad(
        expected, [x, residual, *exact.parameters()], direction * (actual > 0)
    )
    for pair in zip([*ours, *norm.buffers()], [*wanted, *exact.buffers()], strict=True):
        assert relative_error(*(each.double() for each in pair)) < tolerance


def test_a_relu_keeps_a_nan_for_the_loss_scaler_to_find(device):
    x = torch.tensor([torch.nan, -1, 2], device=device).view(3, 1, 1, 1)
    norm = nn.BatchNorm2d(1).to(device).eval()
    torch.testing.assert_close(
        normalised(norm, x, True, None), norm(x).relu(), equal_nan=True
    )


@pytest.mark.parametrize('shape', [(2, 3, 1, 1), (3, 5, 8, 7), (2, 130, 5, 6)])
def test_max_pooling_breaks_ties_as_torch_does(device, shape):
    frames = frames_of(*shape, device=device).round()
    actual = packed_pass(nn.MaxPool2d(3, 2, 1), frames, [len(frames)])
    assert '_MaxPoolBackward' in operations(actual)
    expected = F.max_pool2d(frames, 3, 2, 1)
    assert_same(derivatives(actual, [frames]), derivatives(expected, [frames]))
    spoilt = frames.masked_fill(frames > 1, torch.nan)
    assert torch.equal(
        packed_pass(nn.MaxPool2d(3, 2, 1), spoilt, [len(frames)]).isnan(),
        F.max_pool2d(spoilt, 3, 2, 1).isnan(),
    )


@pytest.mark.parametrize('device', ['cpu'], indirect=True)
@pytest.mark.parametrize(
    'options, sides',
    [
        (dict(kernel_size=2), (7, 5)),
        (dict(kernel_size=(3, 2), stride=(1, 2), ceil_mode=True), (6, 5)),
        (dict(kernel_size=3, stride=2, padding=1, dilation=2), (9, 8)),
        (dict(kernel_size=2), (128, 256)),  # The last places that 16 bits hold.
        (dict(kernel_size=2), (130, 256)),
    ],
)
def test_a_cpu_pools_with_any_window(device, options, sides):
    pool, frames = nn.MaxPool2d(**options), frames_of(3, 2, *sides, device=device)
    actual = packed_pass(pool, frames, [1, 2])
    assert '_MaxPoolBackward' in operations(actual)
    assert_same(derivatives(actual, [frames]), derivatives(pool(frames), [frames]))
    assert torch.equal(packed_pass(pool, frames.detach(), [1, 2]), pool(frames))
