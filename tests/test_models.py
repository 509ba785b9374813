import math

import pytest
import torch
import torch.nn.functional as F
from builders import CLASSES, build_vlt, sample, scramble, stock_model_cfg
from mmaction.registry import MODELS
from mmengine.optim import build_optim_wrapper
from torch import nn

from mmvlt import ConsistencyLoss, ResNetTPConv, temporal_pack_collate


def test_tpconv_has_the_papers_size_and_cost():
    model = MODELS.build(stock_model_cfg('ResNetTPConv', classes=48, length=4))
    assert sum(p.numel() for p in model.parameters()) == 11_283_312
    multiply_adds = []
    for conv in model.modules():
        if isinstance(conv, nn.Conv2d | nn.Conv3d):
            conv.register_forward_hook(
                lambda m, _, out: multiply_adds.append(
                    out.numel() * m.weight[0].numel()
                )
            )
    model.backbone(torch.zeros(4, 3, 224, 224))
    assert round(sum(multiply_adds) / 4e9, 2) == 1.83


def test_tpconv_convolves_a_quarter_over_three_frames():
    layer = scramble(ResNetTPConv(num_segments=4).eval().layer1[0].conv1.conv)
    x = torch.randn(4, 64, 2, 2)
    padded = F.pad(x[:, :16], (0, 0, 0, 0, 0, 0, 1, 1))
    taps = layer.temporal.weight[..., 0, 0]
    mixed = sum(
        torch.einsum('oi,tihw->tohw', taps[..., k], padded[k : k + 4]) for k in range(3)
    )
    expected = layer.net(torch.cat([mixed, x[:, 16:]], 1))
    torch.testing.assert_close(layer(x), expected, atol=1e-4, rtol=1e-4)


# Normalised, the relations are [[1, 0.6], [0, 0.8]]; over τ = 0.5, [[2, 1.2], [0, 1.6]].
FIRST, SECOND = torch.tensor([[2.0, 0], [0, 5]]), torch.tensor([[7.0, 0], [3, 4]])
MARGINS = (0.8, 1.6, 2.0, 0.4)  # Diagonal less off-diagonal: two rows, two columns.


@pytest.mark.parametrize(
    ('labels', 'own_shares'),
    [
        ([0, 1], (1, 1)),
        ([3, 3], (1 / 2, 1 / 2)),
        ([[1.0, 0.0], [0.5, 0.5]], (2 / 3, 1 / 2)),  # Kinship [[1, .5], [.5, .5]].
    ],
)
def test_consistency_loss_worked_by_hand(labels, own_shares):
    terms = [
        math.log(1 + math.exp(-margin)) + (1 - share) * margin
        for margin, share in zip(MARGINS, own_shares * 2, strict=True)
    ]
    loss = ConsistencyLoss(loss_weight=0.4, temperature=0.5)
    assert loss(FIRST, SECOND, torch.tensor(labels)).item() == pytest.approx(
        0.1 * sum(terms)
    )


@pytest.mark.parametrize('labels', [[2], [[0.3, 0.7]], [[0.0, 0.0]]])
def test_consistency_loss_of_one_video_is_zero(labels):
    assert ConsistencyLoss()(FIRST[:1], SECOND[:1], torch.tensor(labels)) == 0


@pytest.mark.parametrize('smoothing', [0.0, 0.1])
@pytest.mark.parametrize('labels', [[4], [1, 0, 1], [0, 1, 2, 3, 4]])
def test_the_training_loss_is_equation_7(labels, smoothing):
    cfg = stock_model_cfg()
    cfg['cls_head']['label_smooth_eps'] = smoothing
    model = scramble(
        build_vlt(cfg, data_preprocessor=dict(mean=[128] * 3, std=[64] * 3))
    ).eval()
    batch = [sample([1 + i, 5 - i], label) for i, label in enumerate(labels)]
    losses = model(
        **model.data_preprocessor(temporal_pack_collate(batch), True), mode='loss'
    )

    clips = [
        (clip - 128.0) / 64
        for each in batch
        for clip in each['inputs'].split(each['data_samples'].subvideo_lengths)
    ]
    pooled = torch.stack(
        [model.svind.run_alone(clip).mean((0, 2, 3)) for clip in clips]
    )
    logits, z = model.cls_head.fc_cls(pooled), model.cls_head.projector(pooled)
    target = torch.tensor(labels)
    halves = [
        F.cross_entropy(logits[i::2], target, label_smoothing=smoothing) for i in (0, 1)
    ]
    consistency = ConsistencyLoss(temperature=0.05)(z[::2], z[1::2], target)
    torch.testing.assert_close(losses['loss_cls'], sum(halves) / 2)
    torch.testing.assert_close(losses['loss_consistency'], 0.4 * consistency)


def test_prediction_averages_the_views_of_each_count_in_any_size_of_pass():
    model = scramble(
        build_vlt(
            frames_per_pass=5, data_preprocessor=dict(mean=[128] * 3, std=[64] * 3)
        )
    ).eval()
    batch = [sample([2, 2, 6], crops=3), sample([2, 2, 6], crops=3)]
    with torch.no_grad():
        predictions = model.test_step(temporal_pack_collate(batch))
        clips = ((batch[1]['inputs'] - 128.0) / 64).split([2, 2, 6] * 3)
        alone = torch.cat([model.forward_clips([clip]) for clip in clips]).softmax(1)
    assert predictions[1].frame_counts == [2, 6]
    expected = torch.stack([alone[[0, 1, 3, 4, 6, 7]].mean(0), alone[2::3].mean(0)])
    torch.testing.assert_close(predictions[1].frame_scores, expected)


def test_the_classifier_and_not_the_projector_gets_tsms_5x_rate():
    model = build_vlt(stock_model_cfg('ResNetTPConv'))
    wrapper = build_optim_wrapper(
        model,
        dict(
            constructor='TSMOptimWrapperConstructor',
            paramwise_cfg=dict(fc_lr5=True),
            optimizer=dict(type='SGD', lr=1.0, weight_decay=0.1),
        ),
    )
    rates = {
        p: group['lr']
        for group in wrapper.optimizer.param_groups
        for p in group['params']
    }
    assert rates[model.cls_head.fc_cls.weight] == 5
    assert rates[model.cls_head.projector.weight] == 1
    assert set(rates) == set(model.parameters())


def test_frozen_stages_are_frozen_before_ddp_wraps_the_model():
    backbone = build_vlt(stock_model_cfg(frozen_stages=1)).backbone
    assert not any(p.requires_grad for p in backbone.layer1.parameters())
    assert all(p.requires_grad for p in backbone.layer2.parameters())


def test_mixup_blends_subvideos_at_the_same_share_of_their_durations(monkeypatch):
    blending = dict(type='MixupBlending', num_classes=CLASSES)
    preprocessor = build_vlt(
        data_preprocessor=dict(blending=blending)
    ).data_preprocessor
    monkeypatch.setattr(torch, 'randperm', lambda n: torch.tensor([1, 0]))
    monkeypatch.setattr(preprocessor.blending.beta, 'sample', lambda: torch.tensor(0.5))
    batch = [sample([1, 3], 0, side=1), sample([3, 1], 1, side=1)]
    batch[0]['inputs'][:] = torch.tensor([2, 4, 6, 8]).view(4, 1, 1, 1)
    batch[1]['inputs'][:] = torch.tensor([20, 40, 60, 80]).view(4, 1, 1, 1)
    data = preprocessor(temporal_pack_collate(batch), training=True)
    assert data['inputs'][:, 0].flatten().tolist() == [21, 42, 43, 44, 11, 21, 31, 43]
    assert data['data_samples'][0].gt_label.tolist() == [0.5, 0.5, 0, 0, 0]


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match='consistency_ramp'):
        build_vlt(consistency_ramp=(0.8, 0.2))
    with pytest.raises(ValueError, match='float clips'):
        build_vlt().forward_clips([torch.zeros(2, 3, 32, 32, dtype=torch.uint8)])
    with pytest.raises(ValueError, match='needs a frame'):
        build_vlt().forward_clips([torch.zeros(n, 3, 32, 32) for n in (2, 0)])
