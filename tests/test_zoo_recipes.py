"""Zoo checkpoints, optical flow, multi-label data and missing recipes."""

import json

import cv2
import numpy as np
import pytest
import torch
import torchvision
import zoo
from builders import build_vlt, sample, scramble
from mmaction.apis import inference_recognizer, init_recognizer
from mmaction.evaluation import mean_average_precision
from mmaction.registry import MODELS
from mmengine import Config
from mmengine.runner import Runner

from mmvlt import convert_config, temporal_pack_collate
from mmvlt.apis.locate import find_config
from mmvlt.models.weights.matching import WeightMismatchError

I3D = 'i3d_imagenet-pretrained-r50_8xb8-32x2x1-100e_kinetics400-rgb'
TSN = 'tsn_imagenet-pretrained-r50_8xb32-1x1x3-100e_kinetics400-rgb'
SWIN = 'swin-tiny-p244-w877_in1k-pre_8xb8-amp-32x2x1-30e_kinetics400-rgb'
X3D = 'x3d_s_13x6x1_facebook-kinetics400-rgb'
TPN = 'tpn-slowonly_r50_8xb8-8x8x1-150e_kinetics400-rgb'


def small(name):
    return Config(zoo.small(find_config(name)))


@pytest.mark.parametrize(
    ('name', 'count'),
    [
        (I3D, 32),
        (TSN, 25),
        (X3D, 13),
        (TPN, 8),
        ('timesformer_divST_8xb8-8x32x1-15e_kinetics400-rgb', 8),
        ('uniformerv2-base-p16-res224_clip_8xb32-u8_kinetics400-rgb', 8),
    ],
)
def test_a_zoo_checkpoint_gives_the_stock_scores_over_all_views(
    name, count, videos, tmp_path
):
    cfg, video = small(name), str(next(videos.rglob('*.mp4')))
    stock = scramble(init_recognizer(cfg.copy(), device='cpu'))
    expected = inference_recognizer(stock, video).pred_score
    torch.save(dict(state_dict=stock.state_dict()), tmp_path / 'zoo.pth')
    converted = convert_config(cfg, (count - 1, count))
    # On the stock decoder, whose colours differ from any other's by a rounding.
    converted.test_pipeline[0:3:2] = cfg.test_pipeline[0:3:2]
    ours = init_recognizer(converted, str(tmp_path / 'zoo.pth'), 'cpu')
    actual = inference_recognizer(ours, video).pred_score
    torch.testing.assert_close(actual.log(), expected.log(), atol=1e-3, rtol=1e-4)


def run(cfg, folder, **dataset):
    cfg.merge_from_dict(dict(work_dir=str(folder), log_level='WARNING'))
    cfg.train_cfg.max_epochs = 1
    cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    for loader in (cfg.train_dataloader, cfg.test_dataloader):
        loader.update(batch_size=2, num_workers=0, persistent_workers=False)
        loader.dataset.update(dataset)
    runner = Runner.from_cfg(cfg)
    runner.train()
    runner.test()
    return runner, json.loads((folder / 'frames.json').read_text())


@pytest.mark.parametrize(
    'name',
    [
        'tsn_imagenet-pretrained-r50_8xb32_5x1x3-110e_kinetics400-flow',
        'slowonly_r50_8xb16-16x4x1-256e_kinetics400-flow',
    ],
)
def test_optical_flow_from_raw_frames(name, tmp_path):
    cfg = convert_config(small(name), (2, 4))
    for frame in range(21):
        for axis in 'xy':
            file = cfg.train_dataloader.dataset.filename_tmpl.format(axis, frame)
            cv2.imwrite(
                str(tmp_path / file), np.random.randint(255, size=(40, 48)).astype('u1')
            )
    (tmp_path / 'list.txt').write_text(f'{tmp_path.name} 20 0\n{tmp_path.name} 20 1\n')
    runner, report = run(
        cfg,
        tmp_path,
        ann_file=str(tmp_path / 'list.txt'),
        data_prefix=dict(img=str(tmp_path.parent)),
    )
    assert list(report['top1']) == ['2', '3', '4']
    batch = next(iter(runner.train_dataloader))
    assert batch['inputs'].shape[:2] == (12, cfg.model.backbone.in_channels)


def test_multi_label_heads_keep_their_loss_and_metric(videos, tmp_path):
    stock = small(I3D)
    stock.model.cls_head.update(
        multi_class=True, loss_cls=dict(type='BCELossWithLogits')
    )
    stock.test_evaluator = dict(type='AccMetric', metric_list='mean_average_precision')
    files, labels = sorted(videos.glob('val/*/*')), ['0 1', '2', '1 3', '0 2 3']
    lines = [
        f'{file} {label}\n' for file, label in zip(files[::2], labels, strict=True)
    ]
    (tmp_path / 'list.txt').write_text(''.join(lines))
    runner, report = run(
        convert_config(stock, (5, 6)),
        tmp_path,
        ann_file=str(tmp_path / 'list.txt'),
        multi_class=True,
        num_classes=4,
    )
    with torch.no_grad():
        scored = [
            s for batch in runner.test_dataloader for s in runner.model.test_step(batch)
        ]
    truth = [[1, 1, 0, 0], [0, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 1]]
    expected = mean_average_precision(
        [s.frame_scores[0].numpy() for s in scored], truth
    )
    assert report['mean_average_precision']['5'] == pytest.approx(100 * expected)


def test_tpn_keeps_its_auxiliary_loss():
    cfg = small(TPN).to_dict()['model']
    stock, ours = scramble(zoo.build_stock(cfg)).eval(), build_vlt(cfg).eval()
    ours.load_state_dict(stock.state_dict())
    batch = [sample([5, 2], 1), sample([3, 4], 2)]
    data = ours.data_preprocessor(temporal_pack_collate(batch))
    clips = data['inputs'].split(data['lengths'])
    alone = [
        stock.loss(
            clip.transpose(0, 1)[None, None].contiguous(),
            [batch[i // 2]['data_samples']],
        )
        for i, clip in enumerate(clips)
    ]
    losses = ours(**data, mode='loss')
    for name in ('loss_aux', 'loss_cls'):
        torch.testing.assert_close(losses[name], sum(each[name] for each in alone) / 4)


def test_a_test_only_config_never_trains_on_its_test_list():
    cfg = convert_config(small(X3D))
    train, test = cfg.train_dataloader.dataset, cfg.test_dataloader.dataset
    assert train.ann_file == test.ann_file.replace('val', 'train') != test.ann_file
    assert not train.test_mode
    assert train.pipeline[1].window.frame_interval == 6


def test_inflated_imagenet_weights_are_those_that_stock_loads(tmp_path):
    torch.save(scramble(torchvision.models.resnet18()).state_dict(), tmp_path / 'w.pth')
    cfg = small(I3D).to_dict()['model']
    cfg['backbone'].update(
        depth=18,
        base_channels=64,
        stage_blocks=None,
        inflate=1,
        pretrained=str(tmp_path / 'w.pth'),
    )
    ours, stock = build_vlt(cfg), MODELS.build(cfg)
    ours.init_weights()
    stock.init_weights()
    torch.testing.assert_close(ours.backbone.state_dict(), stock.backbone.state_dict())


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        (lambda w: w, None),
        (lambda w: {f'x.{k}': v for k, v in w.items()}, 'has no place'),
        (
            lambda w: {k: v for k, v in w.items() if 'blocks.1' not in k},
            r'blocks\.1.* is missing',
        ),
    ],
)
def test_weights_that_stock_code_would_skip_are_an_error(change, message, tmp_path):
    cfg = small(SWIN).to_dict()['model']
    weights = scramble(zoo.build_stock(cfg)).backbone.state_dict()
    torch.save(change(weights), tmp_path / 'w.pth')
    cfg['backbone'].update(pretrained=str(tmp_path / 'w.pth'), pretrained2d=False)
    model = build_vlt(cfg)
    if message:
        with pytest.raises(WeightMismatchError, match=message):
            model.init_weights()
    else:
        model.init_weights()
        torch.testing.assert_close(model.backbone.state_dict(), weights)
