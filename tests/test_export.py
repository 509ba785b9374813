"""Exports run without mmvlt, and give its scores."""

import ast
import json

import numpy as np
import onnxruntime
import pytest
import torch
import zoo
from builders import python, scramble, stock_model_cfg, tiny_cfg
from mmaction.registry import MODELS
from mmengine import Config, load
from mmengine.dataset import Compose
from reference import stock_logits
from test_zoo import SUPPORTED, richest

from mmvlt import Predictor, convert_config, export_onnx, export_stock
from mmvlt.apis.convert.model import convert_model
from mmvlt.apis.export import onnx_file
from mmvlt.apis.export.plain_source import plain_source
from mmvlt.apis.export.stock_model import ExportError
from mmvlt.apis.locate import shipped
from mmvlt.apis.methods import with_method
from mmvlt.cli import main
from mmvlt.config_tree import find_typed


def trained(cfg, folder):
    """Save a scrambled model of ``cfg``, with logits of ordinary size."""
    model = scramble(MODELS.build(cfg.model))
    for norm in model.modules():
        if isinstance(norm, torch.nn.modules.batchnorm._BatchNorm):
            norm.momentum = 1.0
    with torch.no_grad():
        for lengths in ([4] * 4, [8] * 2, [16] * 2):  # FFN has norms for each.
            if type(model).__name__ == 'FFNRecognizer' or lengths[0] == 8:
                model.forward_clips([torch.randn(n, 3, 32, 32) for n in lengths])
    torch.save(model.state_dict(), folder / 'my.pth')
    return model.eval(), folder / 'my.pth'


def with_backbone(name, videos, folder):
    if name.startswith('ResNet'):
        model = stock_model_cfg(name, classes=4)
    else:
        model = zoo.small(richest(name))['model']
    convert_model(model, [])
    cfg = tiny_cfg(videos, folder)
    model['data_preprocessor'].update(mean=[100, 110, 120], std=[50, 60, 70])
    cfg.model = model
    for loader in (cfg.train_dataloader, cfg.test_dataloader):
        loader.dataset.pipeline.insert(3, dict(type='CenterCrop', crop_size=32))
    cfg.test_dataloader.dataset.metainfo = dict(
        classes=sorted(p.name for p in videos.glob('val/*'))
    )
    return cfg


@pytest.mark.parametrize(
    'name',
    ['ResNetTSM', 'ResNetTPConv', 'ResNetMVF', 'ResNetACTION', 'slowonly', 'x3d'],
)
def test_onnx_equals_torch_at_any_count_and_batch(name, videos, tmp_path):
    cfg = with_backbone(name, videos, tmp_path)
    model, checkpoint = trained(cfg, tmp_path)
    export_onnx(cfg, checkpoint, tmp_path / 'my.onnx')
    session = onnxruntime.InferenceSession(tmp_path / 'my.onnx')
    for batch in (1, 3):
        for frames in (3, 8, 19):
            clips = torch.randn(batch, frames, 3, 32, 32)
            with torch.no_grad():
                expected = model.forward_clips(list(clips))
            (logits,) = session.run(['logits'], {'clips': clips.numpy()})
            np.testing.assert_allclose(logits, expected, atol=1e-4, rtol=0)
    assert expected.std(0).max() > 1e-3
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata['classes'])[3] == 'vertical_near'
    assert json.loads(metadata['preprocessing'])['std'] == [50, 60, 70]


def test_a_graph_for_one_count_only_is_caught_and_not_written(
    videos, tmp_path, monkeypatch
):
    """As stock TSM's own export is."""
    cfg = with_backbone('ResNetTSM', videos, tmp_path)
    monkeypatch.setattr(onnx_file, 'built_for', lambda stock, frames: stock)
    with pytest.raises(ExportError, match='at 3 frames'):
        export_onnx(cfg, trained(cfg, tmp_path)[1], tmp_path / 'my.onnx')
    assert not list(tmp_path.glob('*onnx*'))


@pytest.mark.parametrize('name', sorted(SUPPORTED))
def test_each_family_exports_to_its_stock_model(name, videos, tmp_path):
    cfg = convert_config(Config(zoo.small(richest(name))), (8, 8))
    model = scramble(MODELS.build(cfg.model)).eval()
    torch.save(model.state_dict(), tmp_path / 'my.pth')
    frames = 16 if name == 'slowfast' else 6
    notes = export_stock(cfg, tmp_path / 'my.pth', frames, tmp_path)

    plain = Config.fromfile(tmp_path / 'config.py')
    stock = MODELS.build(plain.model)
    stock.load_state_dict(torch.load(tmp_path / 'model.pth', weights_only=True))
    stock.eval()
    clip = torch.randn(frames, 3, 32, 32)
    with torch.no_grad():
        torch.testing.assert_close(
            stock_logits(stock, clip[None]),
            model.forward_clips([clip]),
            atol=1e-4,
            rtol=1e-4,
        )

    def indices(step):
        return Compose([step])(dict(total_frames=300, start_index=0, avg_fps=25))[
            'frame_inds'
        ]

    (own,) = find_typed(cfg.test_pipeline, 'SampleSubvideos')
    taken = indices(plain.test_pipeline[cfg.test_pipeline.index(own)])
    expected = indices(dict(own, frames=frames))
    assert len(taken) == len(expected)
    assert np.array_equal(taken, expected) or any(
        'other frames' in note for note in notes
    )


# A working MMAction2: what stops it from starting is mended, and mmvlt is blocked.
WITHOUT_MMVLT = """
import runpy, sys
for fault in 'drn', 'find_loader':
    runpy.run_path(f'{sys.argv[1]}/{fault}.py')['mend']()
sys.modules['mmvlt'] = None
from mmengine import Config, load
from mmengine.runner import Runner
for folder in sys.argv[2:]:
    cfg = Config.fromfile(f'{folder}/config.py')
    dump = dict(type='DumpResults', out_file_path=f'{folder}/dump.pkl')
    cfg.update(load_from=f'{folder}/model.pth', work_dir=folder)
    cfg.test_evaluator = [cfg.test_evaluator, dump]
    Runner.from_cfg(cfg).test()
"""


@pytest.mark.parametrize('name', ['ResNetTPConv', 'ResNetMVF', 'ResNetACTION'])
def test_an_exported_backbone_suits_the_pythons_that_mmaction2_runs_on(name):
    tree = ast.parse(
        plain_source(MODELS.build(dict(type=name)), 'Plain'), feature_version=(3, 8)
    )
    assert ast.unparse(tree.body[0]) == 'from __future__ import annotations'


def test_exports_run_in_mmaction2_alone(videos, tmp_path):
    cases = {
        'ResNetTSM': 'ffn',
        'ResNetTPConv': 'vlt',
        'ResNetMVF': 'fixed',
        'ResNetACTION': 'vlt',
    }
    expected = {}
    for name, method in cases.items():
        folder = tmp_path / f"{name}'s {{folder}}"
        cfg = with_method(with_backbone(name, videos, tmp_path), method)
        _, checkpoint = trained(cfg, tmp_path)
        cfg.dump(tmp_path / 'my.py')
        command = [
            'export',
            str(tmp_path / 'my.py'),
            str(checkpoint),
            '-o',
            str(folder),
        ]
        main([*command, '--frames', '5'])
        expected[folder] = [
            p.scores for p in Predictor(cfg, checkpoint)(videos / 'val', 5)
        ]
    with pytest.raises(SystemExit, match='--force'):
        main([*command, '--frames', '6'])

    mends = shipped('mmvlt', 'configs').parent / 'mmvlt' / 'compat'
    python('-c', WITHOUT_MMVLT, mends, *expected, cwd=videos)
    for folder, scores in expected.items():
        dumped = [each['pred_score'] for each in load(folder / 'dump.pkl')]
        # decord rounds colours otherwise.
        np.testing.assert_allclose(np.stack(dumped), scores, atol=0.02)
        assert (folder / 'label_map.txt').read_text().split()[3] == 'vertical_near'


def test_what_stock_code_lacks_is_refused(videos, tmp_path):
    cfg = with_backbone('ResNetTSM', videos, tmp_path)
    cfg.test_dataloader.dataset.pipeline.insert(4, dict(type='SubtractBackground'))
    with pytest.raises(ExportError, match='no SubtractBackground'):
        export_stock(cfg, trained(cfg, tmp_path)[1], 4, tmp_path / 'out')
    assert not (tmp_path / 'out').exists()
