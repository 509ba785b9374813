"""Prediction against tools/test.py, and adaptive inference."""

import json
import shutil

import numpy as np
import pytest
import torch
from builders import STOCK_TSM, python, scramble, tiny_cfg
from mmaction.registry import MODELS
from mmengine import Config

from mmvlt import (
    Cascade,
    Predictor,
    Scores,
    UnreadableVideoError,
    count_frames,
    fit_cascade,
    read_frames,
)
from mmvlt.apis.launch import run_tool
from mmvlt.apis.locate import find_config
from mmvlt.apis.predict.counts import count_chooser
from mmvlt.cli import main

CLASSES = ['a', 'b', 'c', 'd']


@pytest.fixture(scope='module')
def run(videos, tmp_path_factory):
    """A config with three crops of two clips, a checkpoint, and their test."""
    folder = tmp_path_factory.mktemp('run')
    torch.manual_seed(0)
    cfg = tiny_cfg(videos, folder, **{'test_cfg.frames': [4, 8, 16]})
    pipeline = cfg.test_dataloader.dataset.pipeline
    pipeline[1].clips = 2
    pipeline[3:3] = [
        dict(type='Resize', scale=(-1, 24)),
        dict(type='ThreeCrop', crop_size=24),
    ]
    cfg.dump(folder / 'my.py')
    weights = scramble(MODELS.build({**cfg.model, '_scope_': 'mmaction'})).state_dict()
    torch.save(
        dict(state_dict=weights, meta=dict(dataset_meta=dict(classes=CLASSES))),
        folder / 'my.pth',
    )
    run_tool('test', [str(folder / 'my.py'), str(folder / 'my.pth')])
    return folder


@pytest.fixture(scope='module')
def predictor(run):
    return Predictor(run / 'my.py', run / 'my.pth')


def test_scores_are_those_of_the_test_tool(run, predictor, videos):
    tested = Scores.load(run)
    assert tested.scores.std(1).max() > 1e-3
    for count, expected in zip([4, 8, None], tested.scores, strict=True):
        predictions = predictor(videos / 'val', count)
        np.testing.assert_allclose([p.scores for p in predictions], expected, atol=1e-6)
        assert [p.name for p in predictions] == [CLASSES[i] for i in expected.argmax(1)]


def test_arrays_of_any_length_share_a_batch_and_ignore_their_mates(predictor, videos):
    files = sorted(videos.glob('val/*/000.mp4'))
    whole = read_frames(files[0], range(count_frames(files[0])))
    np.testing.assert_allclose(
        predictor(whole, 8)[0].scores, predictor(files[0], 8)[0].scores, atol=1e-6
    )
    arrays = [
        read_frames(file, range(n)) for file, n in zip(files, (5, 4, 7, 4), strict=True)
    ]
    batches = []
    hook = predictor.model.data_preprocessor.register_forward_pre_hook(
        lambda _, args: batches.append(len(args[0]['inputs']))
    )
    together = predictor(arrays, 'all')
    hook.remove()
    assert batches == [6 * (5 + 4 + 7 + 4)]
    assert [p.passes for p in together] == [(5,), (4,), (7,), (4,)]
    alone = [predictor(array, 'all')[0].scores for array in arrays]
    np.testing.assert_allclose([p.scores for p in together], alone, atol=1e-6)


@pytest.mark.parametrize(
    ('frames', 'total', 'expected'),
    [
        (7, 3, 7),
        ('4/s', 75, 12),
        ('4/s', 5, 4),
        ('4/s', 9000, 16),
        ('2.5 fps', 70, 8),
        ('all', 11, 10),
        ('all', 1, 4),
        ('all', 99, 16),
        ('all:41', 99, 40),
    ],
)
def test_counts_stay_on_the_trained_steps(frames, total, expected):
    assert count_chooser(frames, range(4, 17, 2))(total, 25.0) == expected


def test_bad_input_is_named(predictor, videos, tmp_path):
    array = np.zeros((4, 32, 32, 3), np.uint8)
    for frames in (0, -3, 2.5, '0/s', 'many', 'all:5000'):
        with pytest.raises(ValueError, match=r'whole numbers|a rate such as'):
            predictor(array, frames)
    with pytest.raises(ValueError, match='give fps'):
        predictor(array, '4/s')
    with pytest.raises(ValueError, match='uint8'):
        predictor(array / 255)
    with pytest.raises(FileNotFoundError, match='no video files'):
        predictor(tmp_path)
    with pytest.raises(UnreadableVideoError, match=r'gone\.mp4'):
        predictor(tmp_path / 'gone.mp4')
    assert predictor(array, '4/s', fps=2)[0].passes == (8,)


def test_the_command_prints_only_json_and_goes_on_past_a_bad_file(
    run, predictor, videos, tmp_path, capsys
):
    good = shutil.copy(next(videos.glob('val/*/*')), tmp_path / 'b "é".mp4')
    (tmp_path / 'a.mp4').touch()
    command = ['predict', run / 'my.py', run / 'my.pth']
    done = python(
        '-m', 'mmvlt', *command, tmp_path, '--json', '--frames', '4', check=False
    )
    bad, scored = json.loads(done.stdout)
    assert (done.returncode, 'a.mp4' in bad['error'], scored['video']) == (
        1,
        True,
        str(good),
    )
    (expected,) = predictor(good, 4)
    np.testing.assert_allclose(scored['scores'], expected.scores, atol=1e-6)

    capsys.readouterr()
    main([*map(str, command), str(good), '--frames', '4', '--top', '1'])
    assert (
        capsys.readouterr().out
        == f'{good}: {expected.name} {expected.scores.max():.3f} (4 frames)\n'
    )


def test_a_stock_config_and_checkpoint_predict_at_any_count(videos, tmp_path):
    cfg = Config.fromfile(find_config(STOCK_TSM))
    cfg.merge_from_dict({'model.backbone.depth': 18, 'model.cls_head.in_channels': 512})
    cfg.test_dataloader.dataset.pipeline[3:5] = []
    torch.save(scramble(MODELS.build(cfg.model)).state_dict(), tmp_path / 'stock.pth')
    (prediction,) = Predictor(cfg, tmp_path / 'stock.pth')(
        next(videos.glob('val/*/*')), 5
    )
    assert (prediction.passes, prediction.name) == ((5,), str(prediction.label))
    assert prediction.scores.sum() == pytest.approx(1)


def worked_scores():
    """At 2 frames the last two of four videos are unsure, and one of those is wrong."""
    right = np.array([[0.95, 0.9, 0.6, 0.45], [0.9, 0.9, 0.9, 0.9]])
    return Scores(np.array([2, 8]), np.zeros(4, int), np.stack([right, 1 - right], -1))


def test_a_cascade_pays_for_every_pass():
    assert Cascade((2, 8), 0.5).outcome(worked_scores()) == (2 + 8 / 2, 100, (1, 0.5))


def test_thresholds_are_fitted_for_a_cost_or_an_accuracy():
    scores = worked_scores()
    assert fit_cascade(scores, budget=3.9).outcome(scores)[:2] == (2, 75)
    assert fit_cascade(scores, budget=8).outcome(scores)[:2] == (4, 100)
    assert fit_cascade(scores, accuracy=90).outcome(scores)[:2] == (4, 100)
    for options, message in (
        (dict(budget=1), 'out of reach'),
        (dict(accuracy=0.9), 'percent'),
        ({}, 'either'),
    ):
        with pytest.raises(ValueError, match=message):
            fit_cascade(scores, **options)


def test_a_cascade_on_files_does_what_its_fit_expects(run, predictor, videos):
    tested = Scores.load(run)
    best = np.sort(tested.scores[0])
    leads = best[:, -1] - best[:, -2]
    cascade = Cascade((4, 16), float(np.median(leads)))
    predictions = predictor(videos / 'val', cascade)
    unsure = leads < cascade.threshold
    assert [p.passes for p in predictions] == [
        (4, 16) if each else (4,) for each in unsure
    ]
    expected = np.where(unsure[:, None], tested.scores[2], tested.scores[0])
    np.testing.assert_allclose([p.scores for p in predictions], expected, atol=1e-6)
    assert cascade.outcome(tested).frames == 4 + 16 / 2
