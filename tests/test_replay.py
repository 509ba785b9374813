"""Recorded steps against ordinary ones. Only the recording itself needs a GPU."""

import copy
import random

import pytest
import torch
import zoo
from builders import build_vlt, sample, scramble, stock_model_cfg
from mmaction.models.backbones.resnet import BasicBlock
from mmaction.models.backbones.resnet_tsm import TemporalShift
from mmaction.models.backbones.x3d import BlockX3D
from mmengine.optim import AmpOptimWrapper, OptimWrapper
from reference import DEVICE, relative_error
from torch import nn

from mmvlt import temporal_pack_collate
from mmvlt.apis.locate import find_config
from mmvlt.models.backbones.resnet_tpconv import TemporalPartialConv
from mmvlt.svind import SVIndBackbone, Timeline, gpu, pack, unpack
from mmvlt.svind.gpu import replay
from mmvlt.svind.packed import as_volume, time_axis
from mmvlt.svind.per_length import condition_on_length

pytest.importorskip('triton')
on_gpu = pytest.mark.skipif(DEVICE != 'cuda', reason='needs a GPU')


@pytest.fixture(autouse=True)
def _soon(monkeypatch):
    monkeypatch.setattr(replay, 'PATIENCE', 1)


def watched_pass(layer, frames, volume):
    """On a timeline that was made for one split, and then given another."""
    timeline = replay.WatchedTimeline(Timeline([1, 2, 3], DEVICE))
    timeline.follow(Timeline([3, 1, 2], DEVICE))
    network = SVIndBackbone(layer, format_shape='NCTHW' if volume else 'NCHW')
    result = unpack(network.run(pack(frames, timeline))[0])
    return result, torch.autograd.grad(result.square().sum(), frames), timeline.was_read


def with_knots():
    condition_on_length(norm := nn.Sequential(nn.BatchNorm3d(8)), [1, 3])
    return norm


@pytest.mark.parametrize(
    'build, volume',
    [
        (lambda: TemporalShift(nn.Identity(), shift_div=4), False),
        (lambda: TemporalPartialConv(nn.Identity(), 2, 1), False),
        (lambda: BlockX3D(8, 8, 8, se_ratio=0.5), True),
    ],
)
def test_a_pass_that_reads_no_split_serves_any(build, volume, monkeypatch):
    monkeypatch.setattr(gpu, 'has_kernels', lambda x: True)
    layer = scramble(build()).to(DEVICE, torch.float64).eval()
    frames = torch.randn(6, 8, 2, 2).to(DEVICE, torch.float64).requires_grad_()
    actual, gradient, was_read = watched_pass(layer, frames, volume)
    parts = []
    for clip in frames.split([3, 1, 2]):
        layer.num_segments = len(clip)
        parts.append(layer(as_volume(clip).contiguous() if volume else clip))
    expected = torch.cat(parts, time_axis(actual))
    assert not was_read
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        gradient, torch.autograd.grad(expected.square().sum(), frames)
    )


@pytest.mark.parametrize(
    'build',
    [
        lambda: nn.Conv3d(8, 8, 1, (2, 1, 1)),
        lambda: nn.Conv3d(8, 8, 3, padding=1, groups=2),
        lambda: nn.MaxPool3d(3, 1, 1),
        lambda: nn.GroupNorm(2, 8),
        with_knots,
    ],
)
def test_a_pass_that_reads_the_split_is_noticed(build, monkeypatch):
    monkeypatch.setattr(gpu, 'has_kernels', lambda x: True)
    frames = torch.randn(6, 8, 2, 2, device=DEVICE, requires_grad=True)
    assert watched_pass(build().to(DEVICE), frames, volume=True)[2]


class Counting(nn.Identity):
    """A user's layer, which may do anything in Python."""


@pytest.mark.parametrize(
    'change, is_recordable',
    [
        (lambda block: block.conv1.bn.eval(), True),
        (lambda block: block.conv1.requires_grad_(False), True),
        (lambda block: setattr(block.conv1.bn, 'momentum', 0.5), True),
        (lambda block: setattr(block.conv1.conv.weight, 'data', torch.ones(1)), True),
        (lambda block: setattr(block, 'relu', nn.ReLU(inplace=True)), True),
        (lambda block: setattr(block.conv1.bn, 'momentum', None), False),
        (lambda block: setattr(block, 'with_cp', True), False),
        (lambda block: setattr(block, 'relu', Counting()), False),
        (lambda block: setattr(block.relu, 'forward', torch.tanh), False),
        (lambda block: block.relu.register_forward_hook(print), False),
    ],
)
def test_a_change_to_the_network_ends_a_recording(change, is_recordable):
    network, frames = SVIndBackbone(BasicBlock(2, 2)), torch.zeros(4, 2, 1, 1)
    before = replay.setting_of(network, pack(frames, Timeline([1, 3], 'cpu')))
    frames = pack(frames, Timeline([2, 2], 'cpu'))
    assert before is not None and before == replay.setting_of(network, frames)
    change(network.backbone)
    after = replay.setting_of(network, frames)
    assert after != before
    assert (after is not None) == is_recordable


def batches(count, videos=2):
    rng = random.Random(0)
    for _ in range(count):
        firsts = [rng.randint(5, 9) for _ in range(videos)]
        yield [sample([n, 14 - n], label) for label, n in enumerate(firsts)]


class Pair:
    """The same model and optimizer, with and without CUDA graphs."""

    def __init__(self, stock, wrapper=OptimWrapper, dtype=torch.float64, **options):
        self.ours = scramble(zoo.without_chance(build_vlt(stock))).to('cuda', dtype)
        self.plain = copy.deepcopy(self.ours)
        self.plain.cuda_graphs = False
        self.wrappers = {
            model: wrapper(
                optimizer=torch.optim.SGD(model.parameters(), 1e-4), **options
            )
            for model in (self.ours, self.plain)
        }

    def train(self, count, videos=2, tolerance=1e-7):
        """Which of the steps were replayed."""
        replayed = []
        for batch in batches(count, videos):
            losses = [
                model.train_step(temporal_pack_collate(batch), wrapper)['loss'].detach()
                for model, wrapper in self.wrappers.items()
            ]
            assert relative_error(*losses) < tolerance
            replayed.append(self.ours.replay.recording is not None)
        torch.testing.assert_close(
            *(each.state_dict() for each in self.wrappers),
            rtol=tolerance,
            atol=tolerance,
        )
        return replayed


def from_zoo(name):
    return zoo.small(find_config(name))['model']


RECORDED = {
    'tsm': 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb',
    'mobile': 'tsm_imagenet-pretrained-mobilenetv2_8xb16-1x1x8-100e_kinetics400-rgb',
    'tsn': 'tsn_imagenet-pretrained-r50_8xb32-1x1x3-100e_kinetics400-rgb',
    'slowonly': 'slowonly_r50_8xb16-8x8x1-256e_kinetics400-rgb',
    'x3d': 'x3d_s_13x6x1_facebook-kinetics400-rgb',
}


@on_gpu
@pytest.mark.parametrize('name', [*RECORDED, 'ResNetTPConv', 'ResNetMVF'])
def test_replayed_steps_equal_ordinary_ones(name):
    stock = from_zoo(RECORDED[name]) if name in RECORDED else stock_model_cfg(name)
    assert Pair(stock).train(6) == [False] * 2 + [True] * 4


@on_gpu
@pytest.mark.parametrize(
    'name',
    [
        'i3d_imagenet-pretrained-r50_8xb8-32x2x1-100e_kinetics400-rgb',
        'swin-tiny-p244-w877_in1k-pre_8xb8-amp-32x2x1-30e_kinetics400-rgb',
        'timesformer_spaceOnly_8xb8-8x32x1-15e_kinetics400-rgb',
    ],
)
def test_a_model_whose_shapes_follow_the_split_is_never_recorded(name):
    assert not any(Pair(from_zoo(name)).train(5))


@on_gpu
def test_accumulated_gradients_and_a_run_that_changes():
    pair = Pair(stock_model_cfg(), accumulative_counts=3)
    assert pair.train(7)[-1]
    assert pair.train(1, videos=1) == [False]
    assert pair.train(4)[-1]
    assert copy.deepcopy(pair.ours).replay.recording is None
    for model in pair.wrappers:
        model.backbone.layer1.eval().requires_grad_(False)
    assert pair.train(4) == [False, False, True, True]
    torch.cuda.empty_cache()
    held = torch.cuda.memory_reserved()
    with torch.no_grad():
        pair.ours.eval().val_step(temporal_pack_collate([sample([4])]))
    torch.cuda.empty_cache()
    assert pair.ours.replay.recording is None
    assert torch.cuda.memory_reserved() < held


@on_gpu
def test_mixed_precision_sees_each_step_s_weights():
    pair = Pair(stock_model_cfg(norm_eval=True), AmpOptimWrapper, torch.float32)
    assert pair.train(4, tolerance=0.02)[-1]
    for model in pair.wrappers:
        model.backbone.layer4[1].conv2.conv.weight.data.mul_(-3)
    assert pair.train(2, tolerance=0.02) == [True, True]


@on_gpu
def test_training_goes_on_if_a_recording_does_not_fit(monkeypatch):
    def grad(*args, **kwargs):
        return torch.empty(2**42, device='cuda')

    monkeypatch.setattr(torch.autograd, 'grad', grad)
    assert not any(Pair(stock_model_cfg()).train(5))
