"""Our kernels for convolution within frames, against torch's direct one."""

import random

import pytest
import torch
from torch import nn

from mmvlt.svind import Timeline, pack, spatial, tuning, unpack
from mmvlt.svind.winograd import winograd


def with_gradients(result, leaves):
    return result, *torch.autograd.grad(result.sin().sum(), leaves)


def test_any_size_and_layout():
    rng = random.Random(0)
    sizes = [
        (rng.randint(1, 3), rng.randint(1, 13), rng.randint(1, 13)) for _ in range(40)
    ]
    for frames, height, width in [*sizes, (90 * torch.get_num_threads(), 8, 7)]:
        layout = rng.choice([torch.contiguous_format, torch.channels_last])
        channels, filters = rng.randint(1, 5), rng.randint(1, 5)
        leaves = [
            torch.randn(shape).double().to(memory_format=layout).requires_grad_()
            for shape in ((frames, channels, height, width), (filters, channels, 3, 3))
        ]
        torch.testing.assert_close(
            with_gradients(winograd(*leaves), leaves),
            with_gradients(torch.conv2d(*leaves, padding=1), leaves),
            atol=1e-10,
            rtol=1e-10,
        )


def test_second_derivatives():
    shapes = (1, 2, 5, 3), (2, 2, 3, 3)
    inputs = [torch.randn(s, dtype=torch.float64, requires_grad=True) for s in shapes]
    assert torch.autograd.gradgradcheck(winograd, inputs)


@pytest.fixture
def calls(monkeypatch):
    """The inputs that Winograd's kernel gets, on any CPU."""
    seen = []
    monkeypatch.setattr(tuning, 'cpu_kind', lambda: 'AVX2')
    monkeypatch.setattr(
        spatial, 'winograd', lambda x, w: seen.append(x) or winograd(x, w)
    )
    return seen


@pytest.mark.parametrize(
    'options, taken',
    [
        ({}, True),
        (dict(bias=False), True),
        (dict(stride=(1, 2)), False),
        (dict(padding=(1, 0)), False),
        (dict(padding='same'), False),
        (dict(dilation=2), False),
        (dict(groups=2), False),
    ],
)
def test_a_packed_layer_takes_it_where_it_fits_and_rounds_little(calls, options, taken):
    conv = nn.Conv2d(128, 64, 3, **{'padding': 1, **options})
    frames = torch.randn(5, 128, 14, 14, requires_grad=True)
    packed = conv(pack(frames, Timeline([2, 3], 'cpu'))).relu_()
    actual = with_gradients(unpack(packed), [frames, *conv.parameters()])
    assert len(calls) == taken
    # The same units pass the ReLU, however near to zero they are.
    exact = conv.double()(frames.double()) * (actual[0] > 0)
    expected = with_gradients(exact, [frames, *conv.parameters()])
    for got, wanted in zip(actual, expected, strict=True):
        assert (got - wanted).norm() < 1e-5 * wanted.norm()


def test_autocast_keeps_its_own_kernels(calls):
    frames = pack(torch.randn(5, 64, 14, 14), Timeline([5], 'cpu'))
    with torch.autocast('cpu'):
        assert nn.Conv2d(64, 64, 3, padding=1)(frames).dtype == torch.bfloat16
    assert not calls


@pytest.mark.parametrize(
    'options', [{}, dict(stride=(2, 3), bias=False), dict(padding=1), dict(groups=2)]
)
def test_a_wide_pointwise_convolution(calls, options):
    conv = nn.Conv2d(1024, 6, 1, **options)
    frames = torch.randn(3, 1024, 5, 4, requires_grad=True)
    leaves = [frames, *conv.parameters()]
    packed = conv(pack(frames, Timeline([1, 2], 'cpu')))
    hooked = []
    packed.register_hook(hooked.append)
    packed.mul_(2)
    torch.testing.assert_close(
        with_gradients(unpack(packed), leaves),
        with_gradients(2 * conv(frames), leaves),
        atol=1e-4,
        rtol=1e-4,
    )
    assert len(hooked) == 1


@pytest.mark.parametrize('kind', ['AMX', 'AVX2'])
def test_a_pointwise_convolution_under_autocast(monkeypatch, kind):
    monkeypatch.setattr(tuning, 'cpu_kind', lambda: kind)
    conv = nn.Conv2d(128, 8, 1, stride=2)
    frames = torch.randn(3, 128, 5, 4, requires_grad=True)
    leaves = [frames, *conv.parameters()]
    with torch.autocast('cpu'):
        packed = conv(pack(frames, Timeline([1, 2], 'cpu'))).mul_(0.5)
    assert packed.dtype == torch.bfloat16
    actual = with_gradients(unpack(packed).float(), leaves)
    expected = with_gradients(conv(frames) / 2, leaves)
    for got, wanted in zip(actual, expected, strict=True):
        assert (got - wanted).norm() < 0.02 * wanted.norm()


def test_small_frames_side_by_side(monkeypatch):
    monkeypatch.setattr(spatial, 'tuning_for', lambda x: tuning.Tuning(side_by_side=8))
    rng = random.Random(0)
    for _ in range(60):
        stride = rng.randint(1, 3), rng.randint(1, 3)
        conv = nn.Conv2d(3, 2, 3, stride, 1, bias=rng.random() < 0.5).double()
        frames = torch.randn(3, 3, rng.randint(1, 8), rng.randint(1, 8)).double()
        leaves, timeline = (
            [frames.requires_grad_(), *conv.parameters()],
            Timeline([1, 2], 'cpu'),
        )
        packed = conv(pack(frames, timeline))
        assert packed.grad_fn.name() == 'CloneBackward0'
        torch.testing.assert_close(
            with_gradients(unpack(packed), leaves), with_gradients(conv(frames), leaves)
        )
        spoilt = frames.index_fill(0, torch.tensor(1), torch.nan)
        assert torch.equal(
            unpack(conv(pack(spoilt, timeline)))[::2], unpack(packed)[::2]
        )


@pytest.mark.parametrize('width', [2, 4, 9, 10, 16])
def test_a_stem_on_pairs_of_pixels(monkeypatch, width):
    monkeypatch.setattr(
        spatial, 'tuning_for', lambda x: tuning.Tuning(stem_in_pairs=True)
    )
    conv = nn.Conv2d(3, 4, 7, 2, 3).double()
    frames = torch.randn(3, 3, 5, width).double().requires_grad_()
    leaves = [frames, *conv.parameters()]
    packed = conv(pack(frames, Timeline([1, 2], 'cpu')))
    assert packed.grad_fn._saved_input.shape[1] == (3 if width % 2 else 6)
    torch.testing.assert_close(
        with_gradients(unpack(packed), leaves), with_gradients(conv(frames), leaves)
    )
