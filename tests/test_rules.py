"""Each rule against the stock operation on every subvideo alone."""

import random
from unittest.mock import Mock

import pytest
import torch
import torch.nn.functional as F
from builders import scramble
from mmcv.cnn import NonLocal3d
from mmcv.cnn.bricks import DropPath
from timm.layers import DropPath as TimmDropPath
from torch import nn

from mmvlt.svind import (
    FrameCountError,
    SVIndBackbone,
    Timeline,
    pack,
    spatial,
    tuning,
    unpack,
)
from mmvlt.svind.packed import as_volume


def random_window(rng):
    kernel = (rng.randint(1, 5), rng.choice([1, 1, 3]), rng.choice([1, 1, 2]))
    stride = (
        rng.choice([1, 1, 1, 2, 3, 4]),
        rng.choice([1, 1, 2]),
        rng.choice([1, 1, 2]),
    )
    dilation = (rng.choice([1, 1, 2, 3]), 1, 1)
    centred = kernel[0] // 2 * dilation[0]
    padding = (rng.choice([centred, centred, rng.randint(0, 4)]), kernel[1] // 2, 0)
    half = tuple(rng.randint(0, k // 2) for k in kernel)
    shared = dict(groups=rng.choice([1, 1, 2, 4]), bias=rng.random() < 0.5)
    mode = rng.choice(['replicate', 'reflect', 'circular'])
    ceil = rng.random() < 0.5
    return rng.choice(
        [
            *[
                nn.Conv3d(
                    4, rng.choice([4, 12]), kernel, stride, padding, dilation, **shared
                )
            ]
            * 6,
            nn.Conv3d(
                4, 4, kernel, 1, rng.choice(['same', 'valid']), dilation, **shared
            ),
            nn.Conv3d(4, 4, kernel, stride, half, padding_mode=mode, **shared),
            nn.ConvTranspose3d(4, 4, kernel, stride, half, **shared),
            # Not both: a window that sees only padding crashes torch's gradient.
            nn.MaxPool3d(kernel, stride, half, ceil_mode=ceil),
            nn.MaxPool3d(kernel, stride, 0, dilation, ceil_mode=ceil),
            nn.MaxPool3d((1, 3, 2), (1, *stride[1:]), (0, 1, 1), ceil_mode=ceil),
            nn.AvgPool3d(kernel, stride, half, ceil, rng.random() < 0.5),
            nn.Upsample(scale_factor=(rng.choice([0.25, 0.5, 1, 2]), 1.0, 1.0)),
        ]
    ).double()


def compare(layer, lengths):
    """Assert equal outputs and gradients. Return False if stock cannot run either."""
    wrapper = SVIndBackbone(layer, format_shape='NCTHW')
    frames = torch.randn(sum(lengths), 4, 4, 3, dtype=torch.float64, requires_grad=True)
    try:
        alone = [layer(as_volume(clip).contiguous()) for clip in frames.split(lengths)]
    except RuntimeError:
        with pytest.raises((FrameCountError, RuntimeError)):
            wrapper.run(pack(frames, Timeline(lengths, 'cpu')))
        return False
    packed = wrapper.run(pack(frames, Timeline(lengths, 'cpu')))[0]
    assert list(packed.timeline.lengths) == [each.shape[2] for each in alone]
    expected = torch.cat(alone, 2)
    torch.testing.assert_close(unpack(packed), expected, atol=1e-12, rtol=1e-9)
    direction, leaves = torch.randn_like(expected), [frames, *layer.parameters()]
    torch.testing.assert_close(
        torch.autograd.grad(unpack(packed), leaves, direction),
        torch.autograd.grad(expected, leaves, direction),
        atol=1e-12,
        rtol=1e-9,
    )
    return True


@pytest.mark.filterwarnings('ignore:Using padding')
@pytest.mark.parametrize('seed', range(4))
def test_windows_of_any_kernel_stride_dilation_padding_and_groups(seed):
    rng = random.Random(seed)
    ran = 0
    for _ in range(150):
        lengths = [rng.choice([1, 2, 3, 5, 5, 8, 11]) for _ in range(rng.randint(1, 4))]
        ran += compare(random_window(rng), lengths)
    assert ran > 75


class OverTime(nn.Module):
    def __init__(self):
        super().__init__()
        self.pool, self.conv = (
            nn.AdaptiveAvgPool3d((None, 1, 1)),
            nn.Conv1d(4, 4, 3, 1, 1),
        )

    def forward(self, x):
        return x * self.conv(self.pool(x).view(len(x), 4, -1))[..., None, None]


class Gate(nn.Module):
    def forward(self, x):
        return F.adaptive_avg_pool3d(x, 1).sigmoid() * x - F.adaptive_max_pool3d(x, 1)


@pytest.mark.parametrize(
    'layer',
    [
        nn.GroupNorm(2, 4),
        nn.InstanceNorm3d(4, affine=True),
        nn.AdaptiveAvgPool3d((2, 2, 1)),
        OverTime(),
        Gate(),
        NonLocal3d(4, sub_sample=True, mode='embedded_gaussian'),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_whole_clip_operations(layer):
    assert compare(scramble(layer.double()), [3, 3, 1, 6])


def test_the_concatenation_mode_of_non_local_blocks():
    # Outputs only: its stock backward pass fails.
    block = scramble(NonLocal3d(4, mode='concatenation')).eval()
    block.concat_project.conv = nn.Conv2d(4, 1, 1)
    frames = torch.randn(5, 4, 2, 2)
    packed = SVIndBackbone(block, format_shape='NCTHW')(frames, [2, 3])
    alone = [block(as_volume(clip).contiguous()) for clip in frames.split([2, 3])]
    torch.testing.assert_close(unpack(packed), torch.cat(alone, 2))


@pytest.mark.parametrize('drop', [DropPath(0.5), TimmDropPath(0.5), nn.Dropout3d(0.5)])
def test_stochastic_depth_is_drawn_for_each_subvideo(drop):
    lengths = [3, 2] * 100
    wrapper = SVIndBackbone(drop, format_shape='NCTHW')
    scales = unpack(wrapper(torch.ones(500, 1, 1, 1), lengths)).flatten().split(lengths)
    assert all(len(each.unique()) == 1 for each in scales)
    draws = torch.stack([each[0] for each in scales])
    assert set(draws.tolist()) == {0, 2}
    assert 0.8 < draws.mean() < 1.2
    assert 0.3 < (draws[1:] != draws[:-1]).float().mean() < 0.7


def test_sync_batch_norm_pools_its_statistics():
    norm, frames = nn.SyncBatchNorm(3), torch.randn(5, 3, 2, 2)
    packed = SVIndBackbone(norm, format_shape='NCTHW')(frames, [2, 3])
    expected = F.batch_norm(as_volume(frames), None, None, training=True)
    assert packed.timeline.lengths == (2, 3)
    torch.testing.assert_close(unpack(packed), expected)


@pytest.mark.parametrize('layout', ['NCHW', 'NCTHW'])
def test_a_narrow_strided_pointwise_convolution_trains(layout):
    """In float32, where oneDNN would crash on a CPU with only AVX2."""
    flat = layout == 'NCHW'
    conv = nn.Conv2d(3, 16, 1, 2) if flat else nn.Conv3d(3, 16, 1, (1, 2, 2))
    frames = torch.randn(8, 3, 28, 28)
    packed = SVIndBackbone(conv, format_shape=layout)(frames, [5, 3])
    plain = conv(frames if flat else frames.transpose(0, 1)[None].contiguous())
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().mean(), conv.weight) for y in (packed, plain))
    )


@pytest.mark.parametrize('filters, groups', [(4, 1), (12, 1), (4, 4)])
def test_a_temporal_convolution_keeps_a_nan_in_its_subvideo(filters, groups):
    conv = nn.Conv3d(4, filters, 3, padding=1, groups=groups)
    frames = torch.randn(7, 4, 2, 2)
    frames[2:4] = torch.nan
    packed = SVIndBackbone(conv, format_shape='NCTHW')(frames, [2, 2, 3])
    spoiled = unpack(packed).isnan().movedim(2, 0).flatten(1).any(1)
    assert spoiled.tolist() == [False, False, True, True, False, False, False]


@pytest.mark.parametrize('filters', [2, 5])
def test_a_temporal_convolution_has_second_derivatives(filters):
    def convolve(frames, weight):
        packed = pack(as_volume(frames), Timeline([1, 3], 'cpu'))
        return unpack(torch.conv3d(packed, weight, padding=(1, 0, 0)))

    shapes = (4, 2, 1, 2), (filters, 2, 3, 1, 1)
    inputs = [torch.randn(s, dtype=torch.float64, requires_grad=True) for s in shapes]
    assert torch.autograd.gradgradcheck(convolve, inputs)


def test_a_spatial_pool_takes_channel_groups_folded_into_the_batch():
    clips = torch.randn(1, 2, 5, 4, 4)
    packed, plain = (
        F.max_pool3d(x.reshape(2, 1, 5, 4, 4), (1, 2, 2))
        for x in (pack(clips, Timeline([2, 3], 'cpu')), clips)
    )
    assert torch.equal(unpack(packed), plain)


class ByKeyword(nn.Conv3d):
    def forward(self, x):
        x = torch.where(condition=x > 0, input=x, other=x / 2)
        return torch.conv3d(input=x, weight=self.weight, padding=[1])


def test_a_rule_acts_on_an_input_given_by_keyword():
    assert compare(ByKeyword(4, 4, 3, bias=False).double(), [2, 5])


def test_a_pointwise_convolution_takes_an_empty_batch():
    clips = pack(torch.randn(1, 2, 5, 4, 4), Timeline([2, 3], 'cpu'))
    assert nn.Conv3d(2, 3, 1)(clips[:0]).shape == (0, 3, 5, 4, 4)


@pytest.mark.parametrize('layout', [torch.contiguous_format, torch.channels_last])
def test_a_temporal_convolution_takes_grey_frames(layout):
    conv = nn.Conv3d(1, 8, 3, padding=1)
    frames = torch.randn(5, 1, 6, 6).to(memory_format=layout)
    packed = SVIndBackbone(conv, format_shape='NCTHW')(frames, [2, 3])
    alone = [conv(as_volume(clip).contiguous()) for clip in frames.split([2, 3])]
    torch.testing.assert_close(unpack(packed), torch.cat(alone, 2))


def test_a_3d_stem_keeps_no_more_for_its_gradient_than_stock_does():
    stem = nn.Conv3d(3, 8, (5, 3, 3), padding=(2, 1, 1))
    clips = torch.ones(1, 3, 6, 16, 16)

    def values_kept(x):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda saved: sizes.append(saved.numel()), lambda _: None
        ):
            stem(x)
        return sum(sizes)

    assert values_kept(pack(clips, Timeline([2, 4], 'cpu'))) <= values_kept(clips)


def test_the_backward_pass_repeats_no_winograd_convolution(monkeypatch):
    monkeypatch.setattr(tuning, 'cpu_kind', lambda: 'AVX2')
    monkeypatch.setattr(spatial, 'winograd_is_faster', lambda *_: True)
    monkeypatch.setattr(spatial, 'winograd', spy := Mock(wraps=spatial.winograd))
    clips = pack(torch.ones(1, 24, 3, 4, 4), Timeline([1, 2], 'cpu'))
    unpack(nn.Conv3d(24, 64, 3, padding=1)(clips)).sum().backward()
    assert spy.call_count == 1
