"""Train and test several methods on one data set, as the paper's tables do."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from mmengine import Config
from mmengine.dist import barrier, is_main_process
from mmengine.runner import Runner

from ..config_tree import find_typed
from ..datasets.transforms.sampling import frame_counts
from ..engine.files import replacing
from ..evaluation import delta
from .convert import convert_config
from .convert.text import config_text
from .methods import parse_method, with_method

Table = dict[str, dict]


def plan_runs(
    config: Config, methods: Sequence[str], tested: Sequence[int]
) -> dict[str, Config]:
    """A config for each run. ``'fixed'`` is one run for each tested count."""
    runs = {}
    for method in methods:
        fixed = [f'fixed:frames={count}' for count in tested]
        for run in fixed if method == 'fixed' else [method]:
            base, span = config, parse_method(run)[1].get('range')
            if span is not None:
                shortest, longest = map(int, str(span).split('-'))
                base = convert_config(config, (shortest, longest))
            cfg = with_method(base, re.sub(r':range=[^:]*', '', run))
            cfg.test_cfg.frames = list(tested)
            for metric in find_typed(cfg._cfg_dict, 'MultiFrameDeltaMetric'):
                metric['reference'] = None
            runs[run] = cfg
    return runs


def run_folder(out: Path, run: str) -> Path:
    return out / re.sub(r'[^\w.=-]', '_', run)


def _settings(cfg: Config) -> str:
    """The config as text, less what may change between two starts of one run."""
    plain = cfg.to_dict()
    for key in ('work_dir', 'launcher', 'resume', 'log_level', 'test_cfg'):
        plain.pop(key, None)
    return config_text(
        {**plain, 'test_cfg': cfg.test_cfg.to_dict() | {'frames': [1]}}, []
    )


def complete_run(cfg: Config, folder: Path) -> dict[str, float]:
    """Do what is left of a run, and return its top-1 by count."""
    record, report = folder / 'settings.txt', folder / 'frames.json'
    if record.exists() and record.read_text() != _settings(cfg):
        raise FileExistsError(
            f'{folder} holds a run with other settings. Use another --out.'
        )
    wanted = [str(count) for count in cfg.test_cfg.frames]
    if not (
        report.exists() and {*wanted} <= json.loads(report.read_text())['top1'].keys()
    ):
        folder.mkdir(parents=True, exist_ok=True)
        settings, cfg = _settings(cfg), cfg.copy()
        # With `load_from` set, mmengine would resume from that file and not from the run.
        resumed = (folder / 'last_checkpoint').exists()
        cfg.update(work_dir=str(folder), resume=resumed)
        if resumed:
            cfg.load_from = None
        runner = Runner.from_cfg(cfg)
        if is_main_process():
            with replacing(record) as draft:
                draft.write_text(settings)
        runner.train()
        runner.test()
        barrier()
    top1 = json.loads(report.read_text())['top1']
    return {count: top1[count] for count in wanted}


def compare(
    config: Config,
    methods: Sequence[str],
    out: Path,
    frames: Sequence[int] | None = None,
) -> Table:
    """Run each method to its last epoch and test it. A second call goes on from there.

    Returns:
        Each run's ``top1`` by count. With ``'fixed'`` among the methods, that row is the
        ensemble of fixed-length models, and every row has its ``delta`` against it.
    """
    tested = frame_counts(frames or config.test_cfg.frames)
    runs = plan_runs(config, methods, tested)
    top1 = {run: complete_run(cfg, run_folder(out, run)) for run, cfg in runs.items()}
    if 'fixed' not in methods:
        return {run: dict(top1=row) for run, row in top1.items()}
    ensemble = {str(n): top1[f'fixed:frames={n}'][str(n)] for n in tested}
    rows = {run: row for run, row in top1.items() if run.startswith('fixed')}
    rows |= {'fixed': ensemble} | top1
    return {
        run: dict(top1=row, delta=delta(row, ensemble)) for run, row in rows.items()
    }
