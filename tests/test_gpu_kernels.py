"""Our GPU kernels against torch. With no GPU, Triton's interpreter runs them."""

import copy
import random

import pytest
import torch
from gradients import assert_same, derivatives, frames_of, operations, packed_pass
from mmaction.models.backbones.resnet_tsm import TemporalShift
from reference import DEVICE, relative_error
from torch import nn

from mmvlt.svind import gpu
from mmvlt.svind.packed import as_volume, time_axis, with_usual_strides

pytest.importorskip('triton')


@pytest.fixture(autouse=True)
def _everywhere(monkeypatch):
    monkeypatch.setattr(gpu, 'has_kernels', lambda x: True)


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
