"""Every shipped config builds, and each kind trains and tests through the stock tools."""

import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from mmaction.registry import MODELS, TRANSFORMS
from mmengine import Config, load

from mmvlt import read_frames
from mmvlt.apis.convert.model import without_downloads
from mmvlt.apis.convert.pipelines import resize
from mmvlt.apis.launch import run_tool
from mmvlt.apis.locate import shipped
from mmvlt.config_tree import find_typed

ROOT = shipped('mmvlt', 'configs')
SHIPPED = sorted(ROOT.glob('[a-z]*/*.py'))


@pytest.mark.parametrize('file', SHIPPED, ids=lambda file: file.stem)
def test_a_config_builds_with_matching_classes(file):
    cfg = Config.fromfile(file)
    with torch.device('meta' if 'fights' not in file.name else 'cpu'):
        classes = MODELS.build(cfg.model).cls_head.fc_cls.out_features
    test, train = cfg.test_dataloader.dataset, cfg.train_dataloader.dataset
    assert (
        test.get('num_classes', classes) == train.get('num_classes', classes) == classes
    )
    assert test.data_root == train.data_root
    assert 'demo' in file.name or test.data_root.removeprefix('data/') in file.name
    assert test.test_mode
    assert not train.get('test_mode')
    assert test.ann_file.startswith(('val', 'test'))
    assert (test.pipeline, train.pipeline) == (cfg.test_pipeline, cfg.train_pipeline)


def test_the_model_index_lists_every_config():
    metafiles = [
        load(ROOT.parent / name)
        for name in load(ROOT.parent / 'model-index.yml')['Import']
    ]
    listed = [
        ROOT.parent / model['Config'] for each in metafiles for model in each['Models']
    ]
    assert sorted(listed) == [file for file in SHIPPED if file.parent.name != 'demo']
    for each in metafiles:
        assert (ROOT.parent / each['Collections'][0]['README']).is_file()


@pytest.fixture(scope='module')
def data(videos, tmp_path_factory):
    """Four videos as each recipe lays them out: files, frames, and frames with flow."""
    root = tmp_path_factory.mktemp('data')
    lists = {'': '', '_frames': ''}
    for label, file in enumerate(sorted(videos.glob('train/*/000.mp4'))):
        frames = read_frames(file, range(13))
        for folder in (f'videos/{label}', f'frames/{label}'):
            (root / folder).mkdir(parents=True)
        shutil.copy(file, root / f'videos/{label}.mp4')
        grey = frames[..., 1]
        for i in range(12):
            flow = cv2.calcOpticalFlowFarneback(
                grey[i], grey[i + 1], None, 0.5, 1, 9, 2, 5, 1, 0
            )
            coded = ((flow.clip(-20, 20) + 20) * 255 / 40).astype(np.uint8)
            images = {'img': frames[i], 'x': coded[..., 0], 'y': coded[..., 1]}
            for kind, image in images.items():
                cv2.imwrite(str(root / f'frames/{label}/{kind}_{i + 1:05}.jpg'), image)
            cv2.imwrite(str(root / f'videos/{label}/{i + 1:05}.jpg'), frames[i])
        lists[''] += f'{label}.mp4 {label}\n'
        lists['_frames'] += f'{label} 12 {label}\n'
    for split in ('train', 'val'):
        for ending, text in lists.items():
            (root / f'{split}{ending}.txt').write_text(text)
    return root


KINDS = [
    'mvf/*r18*diving48*',
    'action/*diving48*',
    'tsm/*sthv1*',
    *(
        f'baselines/*{name}_*'
        for name in ('fixed', 'iter', 'epoch', 'mutualnet', 'ffn')
    ),
    *(
        f'i3d/{name}_*'
        for name in ('convnet-lstm', '3d-convnet', 'two-stream', '3d-fused')
    ),
    'i3d/i3d-inception_*400-flow.py',
    'i3d/i3d-inception-frozen_*ucf101*',
    'i3d/i3d-inception-vlt_*',
]


@pytest.mark.parametrize('pattern', KINDS)
def test_a_kind_trains_and_tests_through_the_stock_tools(pattern, data, tmp_path):
    (file,) = ROOT.glob(pattern)
    cfg = Config.fromfile(file).to_dict()
    cfg.update(
        model=without_downloads(cfg['model']), load_from=None, log_level='WARNING'
    )
    cfg.update(
        val_cfg=None, val_dataloader=None, val_evaluator=None, work_dir=str(tmp_path)
    )
    cfg['train_cfg']['max_epochs'] = 1
    # Batch norm over 2 values is touchy.
    cfg['optim_wrapper']['optimizer']['lr'] = 1e-5
    cfg['default_hooks']['checkpoint'].update(save_optimizer=False, save_best=None)
    if '3d-convnet' in pattern:  # Its linear layers fix the frame size.
        for sampler in find_typed(cfg, 'SampleFrames'):
            sampler.update(clip_len=2, num_clips=1)
    else:
        resize(cfg, 32, [])
    for loader in (cfg['train_dataloader'], cfg['test_dataloader']):
        loader.update(num_workers=0, persistent_workers=False, batch_size=2)
        loader['dataset'].update(data_root=str(data), indices=2)
        if 'sthv1' in pattern:
            loader['dataset']['ann_file'] = 'val_frames.txt'
    Config(cfg).dump(tmp_path / 'my.py')
    config, checkpoint = str(tmp_path / 'my.py'), tmp_path / 'epoch_1.pth'
    run_tool('train', [config])
    run_tool('test', [config, str(checkpoint), '--dump', str(tmp_path / 'dump.pkl')])

    bias = torch.load(checkpoint)['state_dict']['cls_head.fc_cls.bias']
    assert set(bias.topk(2).indices.tolist()) <= {0, 1, 2}  # It has seen only those.
    scores = torch.stack([each['pred_score'] for each in load(tmp_path / 'dump.pkl')])
    torch.testing.assert_close(scores.sum(1), torch.ones(2))
    if counts := cfg['test_cfg'].get('frames'):
        report = json.loads((tmp_path / 'frames.json').read_text())
        assert list(map(int, report['top1'])) == counts
    checkpoint.unlink()


def test_a_frame_comes_with_its_flow_and_a_mirror_reverses_only_x(data):
    folder = data / 'frames' / '0'
    results = TRANSFORMS.build(dict(type='RGBFlowDecode', fields=3))(
        dict(
            frame_dir=str(folder),
            filename_tmpl='img_{:05d}.jpg',
            modality='RGB',
            frame_inds=np.array([2, 11]),
            start_index=1,
            total_frames=12,
        )
    )
    late = results['imgs'][1].copy()
    flow = [
        cv2.imread(str(folder / f'{a}_{n:05}.jpg'), 0)
        for n in (11, 12, 12)
        for a in 'xy'
    ]
    assert np.array_equal(late[..., 3:], np.stack(flow, -1))
    assert np.array_equal(late[..., 2::-1], cv2.imread(str(folder / 'img_00011.jpg')))
    mirrored = TRANSFORMS.build(dict(type='RGBFlowFlip', flip_ratio=1))(results)[
        'imgs'
    ][1]
    late[..., [3, 5, 7]] = 255 - late[..., [3, 5, 7]]
    assert np.array_equal(mirrored, late[:, ::-1])


def test_each_subvideo_loses_its_own_background():
    frames = [np.full((1, 1, 3), v, np.uint8) for v in (10, 20, 200, 0, 0, 255)]
    results = TRANSFORMS.build(dict(type='SubtractBackground'))(
        dict(imgs=frames, subvideo_lengths=[2, 1])
    )
    assert [image[0, 0, 0] for image in results['imgs']] == [
        123,
        133,
        128,
        128,
        128,
        128,
    ]
