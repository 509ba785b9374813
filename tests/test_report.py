"""The report's figures, against ones worked out another way."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from mmvlt import Scores
from mmvlt.apis.report import write_report
from mmvlt.cli import main

VIDEOS = 200
LABELS = np.arange(VIDEOS) % 3


def write_run(folder, counts, skill, seed, **more):
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(len(counts), VIDEOS, 3))
    logits[:, range(VIDEOS), LABELS] += skill * np.log2(counts)[:, None]
    scores = Scores(np.array(counts), LABELS, logits).as_probabilities()
    folder.mkdir()
    scores.save(folder / 'scores.npz')
    report = dict(
        top1=scores.top1(), videos=VIDEOS, gmacs={n: 2 * n for n in counts}, **more
    )
    (folder / 'frames.json').write_text(json.dumps(report))
    return logits


def rows(text):
    lines = [
        line.strip('| ').split(' | ') for line in text.splitlines() if line[:1] == '|'
    ]
    return {name.strip(): [cell.strip() for cell in cells] for name, *cells in lines}


@pytest.fixture
def plotted(monkeypatch):
    """Each saved plot's lines by their names."""
    plots, save = {}, Figure.savefig

    def noting(figure, file, **options):
        names = [text.get_text() for text in figure.legends[0].get_texts()]
        plots[file.name] = dict(
            zip(
                names, (line.get_xydata() for line in figure.axes[0].lines), strict=True
            )
        )
        save(figure, file, **options)

    monkeypatch.setattr(Figure, 'savefig', noting)
    return plots


def test_delta_intervals_and_plots(tmp_path, plotted):
    vlt = write_run(tmp_path / 'vlt', [4, 8], 0.6, 0).argmax(2) == LABELS
    fixed = [
        write_run(tmp_path / f'f{n}', [4, 8], 0.4, n, trained_at=n).argmax(2)[i]
        == LABELS
        for i, n in enumerate([4, 8])
    ]
    paths = [tmp_path / 'vlt' / 'frames.json', tmp_path / 'f4', tmp_path / 'f8']
    table = rows(write_report(paths, tmp_path / 'out'))

    low, high = stats.binomtest(int(vlt[0].sum()), VIDEOS).proportion_ci(
        method='wilson'
    )
    assert table['vlt'][0] == f'{100 * vlt[0].mean():.1f} ± {50 * (high - low):.1f}'
    leads = 100 * (1.0 * vlt - fixed).mean(0)
    assert table['vlt'][-1] == f'{leads.mean():+.2f} ± {1.96 * stats.sem(leads):.1f}'
    np.testing.assert_allclose(
        plotted['cost.png']['vlt'], np.c_[[8, 16], 100 * vlt.mean(1)]
    )
    assert '(frames.png)' in (tmp_path / 'out' / 'report.md').read_text()


def test_bare_files_the_papers_reference_and_awkward_names(tmp_path, plotted, capsys):
    name = r'_$\a$ | <b>'
    (tmp_path / f'{name}.json').write_text(
        json.dumps(dict(top1={8: 77.1, 16: 82.3}, delta=1.5))
    )
    command = ['report', str(tmp_path / f'{name}.json'), '-o', str(tmp_path / 'out')]
    main(command)
    assert rows(capsys.readouterr().out)[r'\_$\\a$ \| \<b>'] == [
        '77.1',
        '82.3',
        '79.7',
        '+1.50',
    ]
    assert list(plotted) == ['frames.png']
    assert list(plotted['frames.png']) == [name]
    main([*command, '--reference', 'diving48'])
    assert '+2.20 |' in capsys.readouterr().out
    with pytest.raises(SystemExit, match=r'neither a frames\.json'):
        main(['report', str(tmp_path / 'gone')])


def test_fusion_adds_logits(tmp_path):
    rgb, flow = (
        write_run(tmp_path / name, [8], 0.3, seed) for seed, name in enumerate('ab')
    )
    table = rows(write_report([tmp_path / 'a', tmp_path / 'b'], tmp_path, fuse=True))
    assert (
        table['(fused)'][1] == f'{100 * ((rgb + flow).argmax(2) == LABELS).mean():.1f}'
    )


def test_the_adaptive_curve_is_fitted_on_one_split_and_scored_on_another(
    tmp_path, plotted
):
    write_run(tmp_path / 'val', [2, 16], 0.8, 0)
    test = write_run(tmp_path / 'test', [2, 16], 0.8, 1).argmax(2) == LABELS
    write_report([tmp_path / 'test'], tmp_path, adaptive=tmp_path / 'val')
    curve = plotted['frames.png']['(adaptive)']
    np.testing.assert_allclose(curve[0], [2, 100 * test[0].mean()])
    assert curve[-1, 1] > curve[0, 1] + 20
    np.testing.assert_allclose(plotted['cost.png']['(adaptive)'], curve * [2, 1])
    with pytest.raises(ValueError, match='other videos'):
        write_report([tmp_path / 'test'], tmp_path, adaptive=tmp_path / 'test')
