"""Two processes against one, and a step that never waits for its device."""

import json
import os
import socket
import subprocess
import sys
from contextlib import nullcontext

import pytest
import torch
import zoo
from builders import build_vlt, sample, scramble, stock_model_cfg, tiny_cfg
from mmaction.registry import MODELS
from mmengine.optim import OptimWrapper
from mmengine.runner import Runner
from torch.utils._python_dispatch import TorchDispatchMode

from mmvlt import temporal_pack_collate
from mmvlt.apis.locate import find_config, shipped
from mmvlt.config_tree import find_typed
from mmvlt.engine import setup_hook
from mmvlt.models.backbones.temporal_resnet import over_time, time_conv
from mmvlt.svind import Timeline, pack, unpack


def two_ranks(tool, *arguments, cwd):
    with socket.socket() as free:
        free.bind(('127.0.0.1', 0))
        port = str(free.getsockname()[1])
    done = subprocess.run(
        ['bash', shipped('mmvlt', 'tools') / f'dist_{tool}.sh', *arguments, '2'],
        env={
            **os.environ,
            'PYTHON': sys.executable,
            'PORT': port,
            'CUDA_VISIBLE_DEVICES': '',
        },
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def test_two_ranks_equal_one_on_the_joined_batch(videos, tmp_path):
    """Two steps of plain SGD, so the weights differ by the gradients alone."""
    cfg = tiny_cfg(videos, tmp_path / 'one')
    cfg.model.backbone.update(norm_eval=True, frozen_stages=0)
    cfg.model.consistency_ramp = None
    start = scramble(MODELS.build(cfg.model)).state_dict()
    torch.save(start, tmp_path / 'start.pth')
    cfg.update(load_from=str(tmp_path / 'start.pth'), param_scheduler=[])
    cfg.optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.02))
    cfg.train_dataloader.batch_size = 8
    # The same two subvideos of a video, whichever rank reads it.
    (sampler,) = find_typed(cfg.train_dataloader, 'SampleTwiceFrames')
    sampler.clear()
    sampler.update(type='SampleSubvideos', frames=[3, 6], test_mode=True)
    cfg.test_dataloader.dataset.indices = 7
    one = Runner.from_cfg(cfg)
    one.train()
    one.test()

    cfg.work_dir, cfg.train_dataloader.batch_size = str(tmp_path / 'two'), 4
    cfg.dump(tmp_path / 'two.py')
    two_ranks('train', 'two.py', cwd=tmp_path)
    two_ranks('test', 'two.py', 'one/epoch_2.pth', cwd=tmp_path)

    def change(run):
        weights = torch.load(tmp_path / run / 'epoch_2.pth')['state_dict']
        return {key: weights[key] - start[key] for key in start}

    expected, actual = change('one'), change('two')
    assert expected['cls_head.projector.weight'].abs().max() > 1e-5
    for key in expected:
        error = (actual[key] - expected[key]).float().norm()
        assert error <= 0.01 * expected[key].float().norm(), key
    reports = [
        json.loads((tmp_path / run / 'frames.json').read_text())
        for run in ('one', 'two')
    ]
    assert reports[0] == reports[1]
    assert reports[1]['videos'] == 7


def test_with_no_consistency_weight_every_trained_parameter_has_a_gradient():
    """Otherwise DDP would need find_unused_parameters."""
    model = build_vlt(stock_model_cfg(frozen_stages=2))
    model.cls_head.loss_consistency.loss_weight = 0.0
    data = model.data_preprocessor(temporal_pack_collate([sample([2, 3])] * 2), True)
    model.parse_losses(model(**data, mode='loss'))[0].backward()
    assert all((p.grad is not None) == p.requires_grad for p in model.parameters())


class Shapes(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if 'convolution' in str(func):
            self.seen.append((args[0].shape, args[1].shape))
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    'name',
    [
        'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb',
        'slowonly_r50_8xb16-8x8x1-256e_kinetics400-rgb',
        'x3d_s_13x6x1_facebook-kinetics400-rgb',
    ],
)
def test_off_the_cpu_no_value_is_read_back_and_no_convolution_changes_shape(
    name, monkeypatch
):
    """The meta device has no values, so reading one is an error."""
    model = build_vlt(zoo.small(find_config(name))['model'])
    model.svind.check(torch.zeros(10, 3, 32, 32), [1, 2, 3, 4])
    model.to('meta')
    monkeypatch.setattr(
        torch, 'autocast', lambda *_, **__: nullcontext()
    )  # Not on meta.
    runs = []
    for splits in ([1, 3], [2, 2]), ([3, 1], [1, 3]):
        data = model.data_preprocessor(
            temporal_pack_collate([*map(sample, splits)]), True
        )
        with Shapes() as shapes:
            model.parse_losses(model(**data, mode='loss'))[0].backward()
        runs.append(shapes.seen)
    assert runs[0]
    assert runs[0] == runs[1]


@pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a GPU')
@pytest.mark.parametrize(
    'name',
    [
        'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb',
        'i3d_imagenet-pretrained-r50_8xb8-32x2x1-100e_kinetics400-rgb',
    ],
)
def test_a_step_never_waits_for_the_gpu(name, own_kernels):
    model = build_vlt(zoo.small(find_config(name))['model']).cuda()
    wrapper = OptimWrapper(torch.optim.SGD(model.parameters(), lr=0.01))
    first, second = (
        temporal_pack_collate([*map(sample, splits)])
        for splits in ([[5, 9], [7, 7]], [[7, 7], [9, 5], [9, 5]])
    )
    model.train_step(first, wrapper)  # The probe reads its result.
    torch.cuda.set_sync_debug_mode('error')
    try:
        loss = model.train_step(second, wrapper)['loss']
        with pytest.raises(RuntimeError, match='synchroniz'):
            loss.item()
    finally:
        torch.cuda.set_sync_debug_mode('default')


@pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a GPU')
@pytest.mark.parametrize('layout', [torch.contiguous_format, torch.channels_last])
def test_a_depthwise_convolution_of_single_frames_on_a_gpu(layout):
    conv = time_conv(8, groups=8).cuda()
    frames = torch.randn(3, 8, 4, 4).to('cuda', memory_format=layout)
    expected = frames * conv.weight[:, 0, 1]  # The other taps lie on the padding.
    for x, length in (frames, 1), (pack(frames, Timeline([1, 1, 1], 'cuda')), 3):
        torch.testing.assert_close(unpack(over_time(conv, x, length)), expected)


@pytest.mark.parametrize('device', ['cuda', 'cpu'])
def test_batches_are_pinned_for_a_gpu_unless_the_config_says(
    videos, tmp_path, monkeypatch, device
):
    monkeypatch.setattr(setup_hook, 'get_device', lambda: device)
    cfg = tiny_cfg(videos, tmp_path, **{'test_dataloader.pin_memory': False})
    cfg.train_cfg.max_epochs = 1
    runner = Runner.from_cfg(cfg)
    runner.train()
    runner.test()
    assert runner.train_dataloader.pin_memory == (device == 'cuda')
    assert not runner.test_dataloader.pin_memory


def test_a_new_split_compiles_nothing_new():
    model, graphs = build_vlt(), []
    wrapper = OptimWrapper(torch.optim.SGD(model.parameters(), lr=0.01))
    step = torch.compile(
        model.train_step, backend=lambda graph, _: graphs.append(1) or graph
    )
    counts = []
    for first in (1, 2, 3, 4):
        step(
            temporal_pack_collate([sample([first, 5 - first]), sample([2, 3])]), wrapper
        )
        counts.append(len(graphs))
    assert counts[1] == counts[3]
