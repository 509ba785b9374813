"""Our hooks and loops inside mmengine's runner."""

import json
import os
from pathlib import Path

import pytest
import torch
from builders import tiny_cfg
from mmengine import load
from mmengine.hooks import Hook
from mmengine.runner import CheckpointLoader, Runner

from mmvlt import VideoInit


class Killed(BaseException):
    pass


class KillAfterEpoch(Hook):
    priority = 'LOWEST'

    def after_train_epoch(self, runner):
        raise Killed


def with_validation(cfg):
    cfg.val_dataloader = cfg.test_dataloader
    cfg.val_cfg = dict(type='MultiFrameValLoop', frames=[2, 4])
    cfg.val_evaluator = cfg.test_evaluator
    cfg.default_hooks.checkpoint.save_best = 'auto'
    return cfg


def alphas(cfg):
    """The share of α that each step of a run used."""
    runner = Runner.from_cfg(cfg)
    raw = []
    runner.model.cls_head.loss_consistency.register_forward_hook(
        lambda _, __, loss: raw.append(loss.item())
    )
    runner.train()
    logged = runner.message_hub.get_scalar('train/loss_consistency').data[0][
        -len(raw) :
    ]
    return [round(used / full, 3) for used, full in zip(logged, raw, strict=True)]


def test_alpha_ramps_from_scratch_only_and_a_resumed_run_remembers(videos, tmp_path):
    def cfg(name, **options):
        options |= {
            'train_cfg.max_epochs': 4,
            'default_hooks.checkpoint.max_keep_ckpts': 4,
        }
        return tiny_cfg(videos, tmp_path / name, **options)

    ramp = [0, 0, 0, 0, 0, 0.5, 1, 1]
    assert alphas(cfg('a')) == ramp
    early = str(tmp_path / 'a/epoch_1.pth')
    assert alphas(cfg('b', load_from=early, resume=True)) == ramp[2:]
    assert alphas(cfg('c', load_from=early)) == [1] * 8
    assert alphas(cfg('d', **{'model.backbone.pretrained': early})) == [1] * 8


def test_a_test_opens_each_video_once_and_agrees_with_single_counts(
    videos, tmp_path, monkeypatch
):
    def test(frames):
        cfg = tiny_cfg(videos, tmp_path, **{'test_cfg.frames': frames})
        cfg.test_evaluator = [
            dict(type='MultiFrameDeltaMetric', reference={3: 10, 8: 20}),
            dict(type='DumpResults', out_file_path=str(tmp_path / 'dump.pkl')),
        ]
        Runner.from_cfg(cfg).test()
        return torch.stack(
            [each['frame_scores'] for each in load(tmp_path / 'dump.pkl')]
        )

    alone = torch.cat([test(3), test([8])], dim=1)
    opened, stock = [], VideoInit.transform
    monkeypatch.setattr(
        VideoInit,
        'transform',
        lambda self, r: opened.append(r['filename']) or stock(self, r),
    )
    torch.testing.assert_close(test([8, 3]), alone)
    assert sorted(opened) == sorted(map(str, videos.glob('val/*/*')))
    report = json.loads((tmp_path / 'frames.json').read_text())
    assert report['delta'] == pytest.approx(sum(report['top1'].values()) / 2 - 15)
    assert 'trained_at' not in report

    opened.clear()
    with pytest.raises(ValueError, match=r'lacks \[5\]'):
        test([3, 5])
    assert not opened


def test_a_fixed_length_run_records_its_count(videos, tmp_path):
    Runner.from_cfg(tiny_cfg(videos, tmp_path, 'tpconv_demo')).test()
    report = json.loads((tmp_path / 'frames.json').read_text())
    assert report['trained_at'] == 16
    assert 'delta' not in report
    # A frame of 32 px: the stem at 16 x 16, then two blocks at 8 x 8.
    frame = 16**2 * 64 * 3 * 49 + 8**2 * (4 * 64 * 64 * 9 + 2 * 16 * 16 * 3)
    assert report['gmacs']['6'] == pytest.approx(6 * frame / 1e9)


def test_the_best_checkpoint_follows_the_mean_over_counts(videos, tmp_path):
    runner = Runner.from_cfg(with_validation(tiny_cfg(videos, tmp_path)))
    runner.train()
    at_2, at_4 = (
        runner.message_hub.get_scalar(f'val/acc/top1@{n}').data[0] for n in (2, 4)
    )
    means = (at_2 + at_4) / 2
    assert runner.message_hub.get_info('best_score') == means.max()
    files = {file.name for file in tmp_path.iterdir() if 'pth' in file.name}
    assert files == {f'best_acc_top1_epoch_{means.argmax() + 1}.pth', 'epoch_2.pth'}
    assert (
        json.loads(Path(runner.log_dir, 'frames.json').read_text())['top1']['2']
        == at_2[-1]
    )


@pytest.mark.parametrize('victim', ['epoch_2.pth', 'last_checkpoint'])
def test_a_kill_during_a_save_leaves_resume_working(
    videos, tmp_path, monkeypatch, victim
):
    """With one checkpoint kept, where the stock hook deletes it before it saves."""
    real_open, runner = open, Runner.from_cfg(tiny_cfg(videos, tmp_path))

    def dying_open(file, mode='r', *args, **kwargs):
        if runner.epoch == 1 and 'w' in mode and victim in str(file):
            real_open(file, mode).close()
            raise Killed
        return real_open(file, mode, *args, **kwargs)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr('builtins.open', dying_open)
        runner.train()
    resumed = Runner.from_cfg(tiny_cfg(videos, tmp_path, resume=True))
    resumed.load_or_resume()
    assert resumed.epoch == 1
    Runner.from_cfg(tiny_cfg(videos, tmp_path, resume=True)).train()
    assert (tmp_path / 'last_checkpoint').read_text() == str(tmp_path / 'epoch_2.pth')


def test_resuming_runs_no_config_and_deletes_nothing_of_another_run(videos, tmp_path):
    first = Runner.from_cfg(tiny_cfg(videos, tmp_path / 'a'))
    first.register_hook(KillAfterEpoch())
    with pytest.raises(Killed):
        first.train()
    file = str(tmp_path / 'a/epoch_1.pth')
    checkpoint = CheckpointLoader.load_checkpoint(file)
    checkpoint['meta']['config'] = f'open({str(tmp_path / "ran")!r}, "w")'
    checkpoint['message_hub']['runtime_info'].update(best_ckpt=file, best_score=-1.0)
    torch.save(checkpoint, file)

    cfg = with_validation(tiny_cfg(videos, tmp_path / 'b', load_from=file, resume=True))
    Runner.from_cfg(cfg).train()
    assert (tmp_path / 'b/best_acc_top1_epoch_2.pth').exists()
    assert os.path.exists(file)
    assert not (tmp_path / 'ran').exists()
