"""MMAction2's unmodified scripts and API, on real video files."""

import json

import pytest
import torch
from builders import STOCK_TSM, python, scramble, stock_tool
from mmaction.apis import inference_recognizer, init_recognizer
from mmengine import Config, load
from mmengine.runner import CheckpointLoader, Runner

from mmvlt.apis.convert import convert_file
from mmvlt.apis.locate import find_config, shipped

SMALL = {
    'model.backbone.depth': 18,
    'model.backbone.pretrained': None,
    'model.cls_head.in_channels': 512,
    'optim_wrapper.optimizer.lr': 0.001,
    **{f'{stage}_dataloader.num_workers': 1 for stage in ('train', 'val', 'test')},
}


@pytest.fixture
def converted(videos, tmp_path):
    out = tmp_path / 'my.py'
    convert_file(
        find_config(STOCK_TSM), out, frames=(4, 8), data=videos, size=32, options=SMALL
    )
    return out


def stock_config(converted):
    """Stock TSM with the stock sampler, on the same videos at the same size."""
    ours, cfg = Config.fromfile(converted), Config.fromfile(find_config(STOCK_TSM))
    cfg.merge_from_dict(
        {**SMALL, 'model.cls_head.num_classes': 4, 'model.backbone.pretrained2d': False}
    )
    for pipeline in cfg.test_pipeline, cfg.train_pipeline:
        pipeline[0:3:2] = ours.test_pipeline[0:3:2]  # Decoders differ by a rounding.
        pipeline[3:] = [*ours.val_pipeline[3:-1], dict(type='PackActionInputs')]
    cfg.test_pipeline[3:-1] = ours.test_pipeline[3:-1]
    cfg.train_dataloader.dataset = dict(
        ours.train_dataloader.dataset, pipeline=cfg.train_pipeline
    )
    return cfg


def stock_scores(model, videos):
    files = sorted(videos.glob('val/*/*'))
    return torch.stack(
        [inference_recognizer(model, str(file)).pred_score for file in files]
    )


def test_train_resume_and_test(converted, videos, tmp_path):
    work = ['--work-dir', tmp_path, '--cfg-options']
    stock_tool('train', converted, '--amp', *work, 'train_cfg.max_epochs=1')
    log = stock_tool(
        'train', converted, '--amp', '--resume', *work, 'train_cfg.max_epochs=2'
    )
    assert 'resumed epoch: 1' in log.stdout

    checkpoint, dump = tmp_path / 'epoch_2.pth', tmp_path / 'dump.pkl'
    ours = shipped('mmvlt', 'tools') / 'test.py'
    log = python(
        ours, converted, checkpoint, '--dump', dump, *work, 'test_cfg.frames=[3,8]'
    )
    assert '| frames     |     3 |     8 |  mean |' in log.stdout
    scores = torch.stack([each['frame_scores'] for each in load(dump)])
    hits = scores.argmax(2) == torch.tensor([0, 0, 1, 1, 2, 2, 3, 3])[:, None]
    top1 = dict(zip('38', (hits.float().mean(0) * 100).tolist(), strict=True))
    assert json.loads((tmp_path / 'frames.json').read_text())['top1'] == top1

    stock = init_recognizer(stock_config(converted), str(checkpoint), 'cpu')
    assert type(stock).__name__ == 'Recognizer2D'
    torch.testing.assert_close(scores[:, 1], stock_scores(stock, videos))
    meta = CheckpointLoader.load_checkpoint(str(checkpoint))['meta']
    assert meta['dataset_meta']['classes'][0] == 'horizontal_far'


def test_a_stock_checkpoint_gives_the_stock_scores(converted, videos, tmp_path):
    cfg = stock_config(converted)
    cfg.merge_from_dict({'work_dir': str(tmp_path), 'train_cfg.max_epochs': 1})
    cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    runner = Runner.from_cfg(cfg)
    runner.train()
    scramble(runner.model.cls_head)  # Or every score is near 1/4.
    runner.save_checkpoint(str(tmp_path), 'stock.pth')

    checkpoint = str(tmp_path / 'stock.pth')
    expected = stock_scores(init_recognizer(cfg, checkpoint, 'cpu'), videos)
    assert expected.std(0).max() > 1e-3
    actual = stock_scores(init_recognizer(converted, checkpoint, 'cpu'), videos)
    torch.testing.assert_close(actual, expected)
