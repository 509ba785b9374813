import os
import pickle
import zipfile

import numpy as np
import pytest
import torch
from builders import python, sample, stock_model_cfg
from mmaction.datasets import ColorJitter, Flip
from mmaction.registry import MODELS
from mmengine.dataset import pseudo_collate
from mmengine.logging import HistoryBuffer
from mmengine.optim import AmpOptimWrapper
from mmengine.runner import CheckpointLoader


class Call:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize('zipped', [True, False])
@pytest.mark.parametrize('scheme', ['file', 'url'])
def test_code_in_a_checkpoint_is_never_run(tmp_path, monkeypatch, scheme, zipped):
    monkeypatch.setenv('TORCH_HOME', str(tmp_path))
    file = tmp_path / 'hub/checkpoints/w.pth'  # Cached, so the URL is never opened.
    file.parent.mkdir(parents=True)
    name = str(file) if scheme == 'file' else 'http://localhost/w.pth'
    for payload in (
        Call(os.mkdir, (str(tmp_path / 'ran'),)),
        Call(getattr, (HistoryBuffer.mean, '__globals__')),
        Call(getattr, (HistoryBuffer, 'register_statistics')),
    ):
        torch.save(dict(meta=payload), file, _use_new_zipfile_serialization=zipped)
        with pytest.raises(pickle.UnpicklingError, match='could run code'):
            CheckpointLoader.load_checkpoint(name)
    assert not (tmp_path / 'ran').exists()


def test_a_torchscript_program_is_not_loaded(tmp_path):
    torch.save({}, tmp_path / 'w.pth')
    with zipfile.ZipFile(tmp_path / 'w.pth', 'a') as archive:
        archive.writestr('w/constants.pkl', pickle.dumps(()))  # How torch knows one.
    with pytest.raises(RuntimeError, match='TorchScript'):
        CheckpointLoader.load_checkpoint(str(tmp_path / 'w.pth'))


def test_what_mmengine_saves_loads(tmp_path):
    saved = dict(
        log=HistoryBuffer([1.0, 3.0], [1, 1]),
        empty=HistoryBuffer(),
        best=np.float64(0.5),
    )
    torch.save(saved, tmp_path / 'w.pth')
    loaded = CheckpointLoader.load_checkpoint(str(tmp_path / 'w.pth'))
    assert loaded['log'].statistics('mean') == 2
    assert loaded['best'] == 0.5


def test_the_stock_models_import_beside_a_current_transformers(tmp_path):
    (tmp_path / 'transformers').mkdir()
    (tmp_path / 'transformers/__init__.py').touch()
    (tmp_path / 'transformers-5.0.dist-info').mkdir()
    (tmp_path / 'transformers-5.0.dist-info/METADATA').write_text(
        'Metadata-Version: 2.1\nName: transformers\nVersion: 5.0\n'
    )
    code = 'import sys, mmvlt, mmaction.models; print("decord" in sys.modules)'
    done = python('-c', code, cwd=tmp_path)
    assert done.stdout.strip() == 'False'
    assert 'You should install' not in done.stderr


@pytest.mark.parametrize('dtype', [torch.bfloat16, torch.float32])
def test_a_stock_model_trains_under_amp_on_a_cpu(dtype, monkeypatch):
    monkeypatch.setattr(
        'mmvlt.compat.cpu_amp.has_bfloat16', lambda: dtype == torch.bfloat16
    )
    model = MODELS.build(stock_model_cfg(length=2))
    dtypes = []
    model.cls_head.fc_cls.register_forward_hook(
        lambda _, __, out: dtypes.append(out.dtype)
    )
    before = model.cls_head.fc_cls.weight.clone()
    wrapper = AmpOptimWrapper(optimizer=torch.optim.SGD(model.parameters(), lr=0.1))
    model.train_step(pseudo_collate([sample([2]), sample([2], 1)]), wrapper)
    assert dtypes == [dtype]
    assert not torch.equal(model.cls_head.fc_cls.weight, before)


def test_color_jitter_turns_hues_backwards():
    green = np.array([[[0, 255, 0]]], np.float32)
    assert ColorJitter.adjust_hue(green, -60.5 / 255).tolist() == [[[255, 0, 0]]]


def test_flip_maps_a_list_of_labels():
    results = dict(
        imgs=[np.zeros((2, 2, 3), np.uint8)], img_shape=(2, 2), modality='RGB'
    )
    flip = Flip(flip_ratio=1, flip_label_map={1: 2})
    assert flip(dict(results, label=[0, 1]))['label'] == [0, 2]
    assert flip(dict(results, label=1))['label'] == 2
