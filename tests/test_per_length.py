"""The recipe for wide ranges: its lengths, its scales and shifts, and their folding."""

import numpy as np
import onnxruntime
import pytest
import torch
import zoo
from builders import build_vlt, scramble, stock_model_cfg, tiny_cfg
from mmaction.registry import MODELS
from mmengine import Config
from reference import lockstep, relative_error, share_weights, stock_logits
from test_export import trained, with_backbone
from test_zoo import richest
from torch.nn.modules.batchnorm import _BatchNorm

from mmvlt import Predictor, SampleLogLengths, convert_config, export_onnx, export_stock
from mmvlt.apis.launch import run_tool
from mmvlt.cli import main
from mmvlt.models.weights.matching import WeightMismatchError

KNOTS = [4, 8, 16]


def conditioned_stock(cfg, source, length, tables):
    """Stock layers, with a hook after each batch norm."""
    shares = [np.interp(np.log(length), np.log(KNOTS), row) for row in np.eye(3)]
    model = share_weights(MODELS.build(cfg).double(), source)
    for name, norm in model.named_modules():
        if isinstance(norm, _BatchNorm):
            rows = zip(shares, tables[f'{name}.per_length'], strict=True)
            scale, shift = sum(share * row for share, row in rows)
            norm.register_forward_hook(
                lambda _, __, y, a=scale, b=shift: (
                    (y.movedim(1, -1) * (1 + a) + b).movedim(-1, 1).contiguous()
                )
            )
    return model


@pytest.mark.parametrize('training', [False, True])
# I3D's strides change the lengths, and X3D's gates have one step for each subvideo.
@pytest.mark.parametrize('family', ['tsm', 'i3d', 'x3d'])
def test_the_guarantee_holds_with_each_subvideo_at_its_own_scale(family, training):
    def cfg(length):
        if family == 'tsm':
            return stock_model_cfg(length=length)
        model = zoo.small(richest(family))['model']
        model['cls_head']['dropout_ratio'] = 0
        return model

    lengths = [19, 3, 8, 11] if family == 'tsm' else [19, 8, 11]
    ours = scramble(build_vlt(cfg(8), length_knots=KNOTS)).double()
    ours.train(training)
    own = {k: p for k, p in ours.named_parameters() if k.endswith('per_length')}
    tables = {k: p.detach().clone().requires_grad_() for k, p in own.items()}
    source = MODELS.build(cfg(8)).double()
    assert not source.load_state_dict(ours.state_dict(), strict=False).missing_keys
    models = [conditioned_stock(cfg(n), source, n, tables) for n in lengths]
    for model in models:
        model.train(training)

    clips = [torch.randn(n, 3, 32, 32).double() for n in lengths]
    actual, expected = ours.forward_clips(clips), lockstep(models, clips)
    assert relative_error(actual, expected) < 1e-9
    for logits in actual, expected:
        logits.square().sum().backward()
    gradients = [torch.cat([each[k].grad for k in own], 2) for each in (own, tables)]
    assert relative_error(*gradients) < 1e-6


def test_a_stock_checkpoint_starts_neutral_and_a_conditioned_one_needs_its_knots():
    stock = scramble(MODELS.build(stock_model_cfg())).eval()
    ours = scramble(build_vlt(length_knots=KNOTS)).eval()
    with pytest.raises(WeightMismatchError, match='per_length has no place'):
        build_vlt().load_state_dict(ours.state_dict())
    ours.load_state_dict(stock.state_dict())
    clip = torch.randn(8, 3, 32, 32)
    torch.testing.assert_close(
        ours.forward_clips([clip]), stock_logits(stock, clip[None])
    )
    with pytest.raises(ValueError, match='must know the length'):
        ours.backbone(clip)


def test_swapped_batch_norms_are_refused():
    model = torch.nn.SyncBatchNorm.convert_sync_batchnorm(build_vlt(length_knots=KNOTS))
    with pytest.raises(ValueError, match='no SyncBN'):
        model.init_weights()


def test_exports_fold_the_scales_at_any_count(videos, tmp_path):
    cfg = with_backbone('ResNetTSM', videos, tmp_path)
    cfg.model.length_knots = KNOTS
    model, checkpoint = trained(cfg, tmp_path)
    export_onnx(cfg, checkpoint, tmp_path / 'my.onnx')
    session = onnxruntime.InferenceSession(tmp_path / 'my.onnx')
    for frames in (3, 6, 19):
        export_stock(cfg, checkpoint, frames, tmp_path, force=True)
        stock = MODELS.build(Config.fromfile(tmp_path / 'config.py').model).eval()
        stock.load_state_dict(torch.load(tmp_path / 'model.pth', weights_only=True))
        clips = torch.randn(2, frames, 3, 32, 32)
        with torch.no_grad():
            expected = model.forward_clips(list(clips))
            np.testing.assert_allclose(stock_logits(stock, clips), expected, atol=1e-4)
        (logits,) = session.run(None, {'clips': clips.numpy()})
        np.testing.assert_allclose(logits, expected, atol=1e-4)


@pytest.mark.parametrize(('shortest', 'longest'), [(2, 32), (4, 16), (8, 16), (5, 5)])
def test_lengths_are_log_uniform_within_the_frames_of_a_pair(shortest, longest):
    sampler = SampleLogLengths(shortest, longest)
    draws = np.array([sampler.choose_lengths({}) for _ in range(5000)])
    counts = np.arange(shortest, longest + 1)
    seen = (draws.reshape(-1, 1) == counts).mean(0)
    np.testing.assert_allclose(seen, (1 / counts) / (1 / counts).sum(), atol=0.01)
    assert (
        draws.sum(1).mean() <= shortest + longest < draws.sum(1).mean() + draws.mean()
    )


def test_the_wide_method_converts_trains_and_predicts(videos, tmp_path):
    tiny_cfg(videos, tmp_path).dump(tmp_path / 'vlt.py')
    file = str(tmp_path / 'wide.py')
    options = ['-o', file, '--frames', '2-32', '--method', 'wide']
    main(['convert', str(tmp_path / 'vlt.py'), *options])
    cfg = Config.fromfile(file)
    assert convert_config(cfg).model.length_knots == [2, 4, 8, 16, 32]
    assert 'length_knots' not in convert_config(cfg, (4, 8)).model
    run_tool('train', [file])
    predictor = Predictor(file, tmp_path / 'epoch_2.pth')
    table = predictor.model.backbone.conv1.bn.per_length
    assert table.flatten(1).any(1).all()  # Every knot has learnt.
    assert predictor(videos / 'val', 'all')[0].passes == (32,)
