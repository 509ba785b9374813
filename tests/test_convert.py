import copy
import shutil

import pytest
from builders import STOCK_TSM
from mmaction.registry import DATASETS
from mmengine import Config

from mmvlt import convert_config
from mmvlt.apis.locate import find_config, shipped
from mmvlt.cli import main

PAPER = 'tpconv-vlt_imagenet-pretrained-r18_1xb32-8to16-40e_diving48-rgb'
SHIPPED = sorted(shipped('mmvlt', 'configs').glob('[!_]*/*.py'))


def convert(tmp_path, *options, config=PAPER):
    main(['convert', config, '-o', str(tmp_path / 'my.py'), *map(str, options)])
    return Config.fromfile(tmp_path / 'my.py')


def listed(cfg, stage):
    dataset = DATASETS.build(cfg[f'{stage}_dataloader'].dataset)
    items = map(dataset.get_data_info, range(len(dataset)))
    return {item['filename']: item['label'] for item in items}


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def test_conversion_keeps_the_recipe_and_leaves_its_input_alone():
    stock = Config.fromfile(find_config(STOCK_TSM.replace('kinetics400', 'sthv2')))
    before = copy.deepcopy(stock.to_dict())
    cfg = convert_config(stock, frames=(4, 16))
    assert stock.to_dict() == before
    for key in 'optim_wrapper', 'param_scheduler', 'train_cfg':
        assert cfg[key] == stock[key]
    assert cfg.model.backbone == stock.model.backbone
    assert cfg.train_dataloader.dataset.pipeline[3:-1] == stock.train_pipeline[3:-1]
    assert cfg.test_cfg.frames == [4, 6, 8, 10, 12, 14, 16]
    assert cfg.test_pipeline[1] == dict(
        type='SampleSubvideos', frames=8, clips=2, test_mode=True
    )
    assert convert_config(cfg).to_dict() == cfg.to_dict()


def test_the_written_file_is_the_config_and_edits_to_it_act(tmp_path):
    (tmp_path / 'child.py').write_text(
        f"_base_ = 'mmaction::recognition/tsm/{STOCK_TSM}.py'"
    )
    cfg = convert(tmp_path, '--frames', '4-16', config=str(tmp_path / 'child.py'))
    expected = convert_config(Config.fromfile(find_config(STOCK_TSM)), (4, 16))
    assert cfg.to_dict() == expected.to_dict()

    out = tmp_path / 'my.py'
    out.write_text(out.read_text().replace('min_frames=4', 'min_frames=5', 1))
    assert Config.fromfile(out).train_dataloader.dataset.pipeline[1].min_frames == 5
    with pytest.raises(SystemExit, match='--force'):
        convert(tmp_path, config=STOCK_TSM)
    assert 'min_frames=5' in out.read_text()


def test_size_scales_every_step_and_drops_the_papers_reference(tmp_path):
    assert convert(tmp_path).test_evaluator.reference == 'diving48'
    cfg = convert(tmp_path, '--size', 112, '--force')
    steps = cfg.test_dataloader.dataset.pipeline
    assert (steps[3].scale, steps[4].crop_size) == ((128, 128), 112)
    assert cfg.test_evaluator.reference is None


def test_class_folders_with_a_split(videos, tmp_path):
    data = shutil.copytree(videos, tmp_path / 'data')
    shutil.rmtree(data / 'val/horizontal_far')
    cfg = convert(
        tmp_path, '--data', data, config=STOCK_TSM.replace('kinetics400', 'sthv2')
    )
    classes = sorted(folder.name for folder in (data / 'train').iterdir())
    assert cfg.model.cls_head.num_classes == 4
    assert cfg.train_dataloader.dataset.metainfo.classes == classes
    assert listed(cfg, 'test') == {
        str(file): classes.index(file.parent.name) for file in data.glob('val/*/*')
    }
    assert 'flip_label_map' not in cfg.pretty_text


def test_class_folders_with_no_split_and_awkward_names(tmp_path):
    classes = ['7', 'it\'s, "a" b', 'train', '{{$HOME:x}} {{fileDirname}}', 'über']
    names = [f'{name}/clip {i}, "x".mp4' for name in classes for i in range(5)]
    data = touch(tmp_path / '{{fileBasename}}', *names)
    cfg = convert(tmp_path, '--data', data)
    train, val = listed(cfg, 'train'), listed(cfg, 'val')
    assert cfg.metainfo.classes == classes
    assert (len(train), sorted(val.values())) == (20, [0, 1, 2, 3, 4])
    assert train | val == {str(data / name): i // 5 for i, name in enumerate(names)}


@pytest.mark.parametrize('labels', [('0', '1'), ('cat', 'dog')])
def test_list_files(tmp_path, labels):
    data = touch(
        tmp_path / 'data', 'videos/cat/1.mp4', 'videos/dog/2.mp4', 'videos/dog/3.mp4'
    )
    (data / 'my_train_list.txt').write_text(
        'cat/1.mp4 {}\ndog/2.mp4 {}\n'.format(*labels)
    )
    (data / 'val.csv').write_text(f'path,label\ndog/3.mp4,{labels[1]}\n')
    cfg = convert(tmp_path, '--data', data)
    assert cfg.metainfo.classes == ['cat', 'dog']
    assert listed(cfg, 'val') == {str(data / 'videos/dog/3.mp4'): 1}

    (data / 'videos/dog/2.mp4').unlink()
    with pytest.raises(SystemExit, match=r'line 2: .*2\.mp4 does not exist'):
        convert(tmp_path, '--data', data)


@pytest.mark.parametrize(
    ('files', 'options', 'message'),
    [
        ([], [], 'is no folder'),
        (['a.mp4'], [], 'in no class folder'),
        (['a/1.mp4', 'a/2.mp4'], [], 'one class only'),
        (
            ['train/a/1.mp4', 'train/b/1.mp4', 'val/c/1.mp4'],
            [],
            "'c' has no training video",
        ),
        ([], ['--frames', '16-4'], 'runs backwards'),
        ([], ['--size', '0'], 'from 8 to 4096'),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(tmp_path, files, options, message):
    with pytest.raises(SystemExit, match=message):
        convert(tmp_path, '--data', touch(tmp_path / 'data', *files), *options)
    assert not list(tmp_path.glob('my*'))
