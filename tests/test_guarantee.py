"""A packed pass equals separate stock passes that share only batch statistics."""

import copy
import pickle

import pytest
import torch
from builders import build_vlt, scramble, stock_model_cfg
from mmaction.registry import MODELS
from reference import guarantee_errors, relative_error

from mmvlt.svind import FrameMixingError, PackedTensor, backbone, pack
from mmvlt.svind.timeline import Timeline

NETWORKS = {
    'tsm-r18': {},
    'tsm-r50': dict(depth=50),
    'tpconv-r18': dict(backbone='ResNetTPConv'),
    'mvf-r18': dict(backbone='ResNetMVF'),
    'mvf-r50': dict(backbone='ResNetMVF', depth=50, alpha=1 / 8, stages=(3, 4)),
    'action-r18': dict(backbone='ResNetACTION'),
    'action-r50': dict(backbone='ResNetACTION', depth=50),
}
WAYS = {'eval': [5, 1, 2], 'equal': [3, 3, 3], 'lockstep': [5, 1, 2]}


def errors_of(options, way, prepare=lambda model: None):
    model = scramble(build_vlt(stock_model_cfg(**options)))
    prepare(model)
    return guarantee_errors(
        model,
        lambda n: MODELS.build(stock_model_cfg(length=n or 8, **options)),
        WAYS[way],
        way,
    )


@pytest.mark.parametrize('way', WAYS)
@pytest.mark.parametrize('network', NETWORKS)
def test_packed_pass_equals_stock(network, way):
    errors = errors_of(NETWORKS[network], way)
    assert len(errors) == 4
    assert max(errors.values()) < 1e-9, errors


@pytest.mark.parametrize(
    'options',
    [
        dict(shift_place='block'),
        dict(norm_eval=True),
        dict(partial_bn=True, shift_div=4),
    ],
    ids=str,
)
def test_backbone_options_keep_the_guarantee(options, own_kernels):
    assert max(errors_of(options, 'lockstep').values()) < 1e-9


def as_one_clip(wrapper):
    """Isolation off: the backbone takes the whole timeline for one clip."""
    isolated = wrapper.run

    def run(frames, data_samples=None):
        features, _ = isolated(pack(frames, Timeline([len(frames)], frames.device)))
        return pack(features, frames.timeline), {}

    wrapper.run, wrapper.check = run, lambda frames, lengths: None


@pytest.mark.parametrize('way', WAYS)
@pytest.mark.parametrize('network', ['tsm-r18', 'tpconv-r18'])
def test_the_comparison_fails_with_isolation_off(network, way):
    errors = errors_of(NETWORKS[network], way, lambda model: as_one_clip(model.svind))
    if way == 'eval':  # Which updates no statistics.
        del errors['statistics']
    assert min(errors.values()) > 1e-4, errors


def gradients_of_two_splits(model, frames, one_backward):
    model.zero_grad()
    splits = ([5, 2], [3, 4])
    losses = (model.svind(frames, s).square().sum() for s in splits)
    for loss in [sum(losses)] if one_backward else losses:
        loss.backward()
    return torch.cat([p.grad.flatten() for p in model.backbone.parameters()])


@pytest.mark.parametrize('reentrant', [True, False])
def test_blocks_that_rerun_in_backward_find_their_own_split(reentrant, monkeypatch):
    checkpoint = torch.utils.checkpoint.checkpoint
    monkeypatch.setattr(
        torch.utils.checkpoint,
        'checkpoint',
        lambda *args: checkpoint(*args, use_reentrant=reentrant),
    )
    plain = scramble(build_vlt(stock_model_cfg(depth=50))).double().eval()
    rerun = build_vlt(stock_model_cfg(depth=50, with_cp=True)).double().eval()
    rerun.load_state_dict(plain.state_dict())
    frames = torch.randn(7, 3, 32, 32).double()
    expected = gradients_of_two_splits(plain, frames, one_backward=False)
    assert relative_error(gradients_of_two_splits(rerun, frames, True), expected) < 1e-9


def test_an_infinite_neighbour_does_not_leak():
    for options in NETWORKS['tsm-r18'], NETWORKS['tpconv-r18']:
        model = scramble(build_vlt(stock_model_cfg(**options))).eval()
        clip = torch.randn(3, 3, 32, 32)
        beside = model.forward_clips([clip, torch.full_like(clip, torch.inf)])[0]
        torch.testing.assert_close(beside, model.forward_clips([clip])[0])


@pytest.mark.parametrize(
    'clone', [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_uses_its_own_weights(clone):
    model = scramble(build_vlt()).eval()
    clips = [torch.randn(n, 3, 32, 32) for n in (3, 2)]
    before = model.forward_clips(clips)
    twin = clone(model)
    scramble(model)
    assert type(before) is torch.Tensor
    assert torch.equal(twin.forward_clips(clips), before)


def test_a_buffer_that_an_operation_hands_back_stays_plain():
    buffer = torch.ones(3)
    packed = pack(torch.ones(2, 3), Timeline([1, 1], 'cpu'))
    assert isinstance(buffer.type_as(packed) * packed, PackedTensor)
    assert type(buffer) is torch.Tensor


def test_a_backbone_that_mixes_frames_is_refused():
    net = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 1), torch.nn.Softmax(dim=0))
    with pytest.raises(FrameMixingError):
        backbone.SVIndBackbone(net)(torch.randn(5, 3, 8, 8), [2, 3])
