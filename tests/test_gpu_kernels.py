"""Our GPU kernels against torch. With no GPU, Triton's interpreter runs them."""

import copy
import random

import pytest
import torch
import torch.nn.functional as F
from builders import scramble
from mmaction.models.backbones import resnet, resnet3d
from mmaction.models.backbones.resnet_tsm import TemporalShift
from mmaction.models.common import Conv2plus1d
from mmcv.cnn import ConvModule
from reference import DEVICE, relative_error
from torch import nn

from mmvlt.svind import SVIndBackbone, Timeline, gpu, pack, unpack
from mmvlt.svind.packed import as_volume, time_axis, with_usual_strides

pytest.importorskip('triton')
from mmvlt.svind.gpu.norm import normalised


@pytest.fixture(autouse=True)
def _everywhere(monkeypatch):
    monkeypatch.setattr(gpu, 'has_kernels', lambda x: True)


def frames_of(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, device=DEVICE).requires_grad_()


def packed_pass(layer, frames, lengths, volume=False):
    wrapper = SVIndBackbone(layer, format_shape='NCTHW' if volume else 'NCHW')
    return unpack(wrapper.run(pack(frames, Timeline(lengths, DEVICE)))[0])


def operations(result):
    """The names of the nodes of its graph."""
    seen, waiting = set(), [result.grad_fn]
    while waiting:
        if (node := waiting.pop()) and node not in seen:
            seen.add(node)
            waiting += [each for each, _ in node.next_functions]
    return [node.name() for node in seen]


def derivatives(result, leaves):
    """It, its gradients, and those of a penalty on them."""
    direction = torch.linspace(-9, 9, result.numel()).sin().view(result.shape)
    loss = (result.square() * direction.to(result)).sum()
    plain = torch.autograd.grad(loss, leaves, retain_graph=True)
    first = torch.autograd.grad(loss, leaves, create_graph=True)
    second = torch.autograd.grad(sum(each.square().sum() for each in first), leaves)
    return result, plain, first, second


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-8, atol=1e-8)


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
def test_a_fused_block_equals_stock(name, training):
    build, fused, relus = BLOCKS[name]
    stock = scramble(build()).to(DEVICE, torch.float64).train(training)
    ours, frames, volume = copy.deepcopy(stock), frames_of(3, 8, 5, 4), '3d' in name
    actual = packed_pass(ours, frames, [3], volume)
    expected = stock(as_volume(frames).contiguous() if volume else frames)
    assert operations(actual).count('ReluBackward0') == relus
    assert ('_ForkedBackward' in operations(actual)) == (name == 'tsm')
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
def test_a_hook_sees_what_it_would_in_stock(name):
    stock = scramble(shifted(resnet.BasicBlock(8, 8))).to(DEVICE, torch.float64)
    ours, frames, seen = copy.deepcopy(stock), frames_of(3, 8, 4, 4), []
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
def test_sums_over_many_tiles_of_values_far_from_zero(shape, dtype, tolerance):
    norm = scramble(nn.BatchNorm2d(shape[1])).to(DEVICE)
    exact = copy.deepcopy(norm).double()
    x, residual = frames_of(*shape, dtype=dtype) + 100, frames_of(*shape, dtype=dtype)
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


def test_a_depthwise_convolution_of_long_rows_in_half_precision():
    conv = nn.Conv3d(54, 54, 3, (1, 2, 2), 1, groups=54, bias=False).to(DEVICE).half()
    exact, frames = copy.deepcopy(conv).double(), frames_of(5, 54, 2, 41).half()
    actual = packed_pass(conv, frames, [2, 3], volume=True)
    assert '_DepthwiseBackward' in operations(actual)
    clips = frames.double().split([2, 3])
    expected = torch.cat([exact(as_volume(clip)) for clip in clips], 2)
    direction = torch.randn_like(actual)
    ours = torch.autograd.grad(actual, [frames, conv.weight], direction)
    wanted = torch.autograd.grad(expected, [frames, exact.weight], direction.double())
    for pair in zip([actual, *ours], [expected, *wanted], strict=True):
        assert relative_error(*(each.double() for each in pair)) < 2e-3


@pytest.mark.parametrize('frozen', [0, 1])
def test_a_depthwise_convolution_with_a_frozen_input_or_weight(frozen):
    conv = nn.Conv3d(4, 4, 3, 1, 1, groups=4).to(DEVICE, torch.float64)
    frames = frames_of(3, 4, 2, 2)
    leaves = [frames, conv.weight]
    leaves.pop(frozen).requires_grad_(False)
    actual = packed_pass(conv, frames, [1, 2], volume=True)
    clips = [with_usual_strides(as_volume(clip)) for clip in frames.split([1, 2])]
    expected = torch.cat([*map(conv, clips)], 2)
    assert '_DepthwiseBackward' in operations(actual)
    assert_same(derivatives(actual, leaves), derivatives(expected, leaves))


def test_a_relu_keeps_a_nan_for_the_loss_scaler_to_find():
    x = torch.tensor([torch.nan, -1, 2], device=DEVICE).view(3, 1, 1, 1)
    norm = nn.BatchNorm2d(1).to(DEVICE).eval()
    torch.testing.assert_close(
        normalised(norm, x, True, None), norm(x).relu(), equal_nan=True
    )


@pytest.mark.parametrize('shape', [(2, 3, 1, 1), (3, 5, 8, 7), (2, 130, 5, 6)])
def test_max_pooling_breaks_ties_as_torch_does(shape):
    frames = frames_of(*shape).round()
    actual = packed_pass(nn.MaxPool2d(3, 2, 1), frames, [len(frames)])
    assert '_MaxPoolBackward' in operations(actual)
    expected = F.max_pool2d(frames, 3, 2, 1)
    assert_same(derivatives(actual, [frames]), derivatives(expected, [frames]))
    spoilt = frames.masked_fill(frames > 1, torch.nan)
    assert torch.equal(
        packed_pass(nn.MaxPool2d(3, 2, 1), spoilt, [len(frames)]).isnan(),
        F.max_pool2d(spoilt, 3, 2, 1).isnan(),
    )


@pytest.mark.parametrize('seed', range(16))
def test_temporal_layers_keep_subvideos_apart(seed):
    rng = random.Random(seed)
    lengths = rng.sample(range(1, 6), 3)
    channels, volume = rng.choice([3, 16, 136]), seed % 4 > 0
    taps, gap = rng.choice([3, 5]), rng.choice([1, 2])
    if seed % 4 == 3:
        side, steps = rng.choice([1, 3]), [rng.choice([1, 2]), *[seed // 4 % 2 + 1] * 2]
        padding = gap, side // 2, side // 2
        layer = nn.Conv3d(
            channels, channels, (3, side, side), steps, padding, (gap, 1, 1), channels
        )
    elif volume:
        filters = 2 if seed % 4 == 1 else 2 * channels + 1
        layer = nn.Conv3d(
            channels, filters, (taps, 1, 1), 1, (taps // 2 * gap, 0, 0), (gap, 1, 1)
        )
    else:
        layer = TemporalShift(nn.Identity(), shift_div=rng.choice([2, 3, 8]))
    layer.to(DEVICE, torch.float64)

    def alone(clip):
        layer.num_segments = len(clip)
        return layer(with_usual_strides(as_volume(clip)) if volume else clip)

    frames = frames_of(sum(lengths), channels, 3, 2)
    actual = packed_pass(layer, frames, lengths, volume)
    assert ('_DepthwiseBackward' in operations(actual)) == (seed % 4 == 3)
    parts = [*map(alone, frames.split(lengths))]
    expected = torch.cat(parts, axis := time_axis(actual))
    leaves = [frames, *layer.parameters()]
    assert_same(derivatives(actual, leaves), derivatives(expected, leaves))

    spoilt = frames.detach().clone()
    spoilt[lengths[0] : -lengths[2]] = torch.nan
    beside, clean = (
        each.split([part.shape[axis] for part in parts], axis)[::2]
        for each in (packed_pass(layer, spoilt, lengths, volume), actual)
    )
    assert_same(beside, clean)
