"""The preparation as a whole."""

import csv
import io
import multiprocessing
import os
import re
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path, PurePosixPath

from rich.progress import track

from ...datasets.video_lists import class_indices, videos_under
from .annotations import READERS, Annotations
from .copies import Outcome, check_or_copy
from .output import Output

_REPORT = 'problems.csv'


def prepare_dataset(
    name: str,
    annotations: Path | None = None,
    videos: Path | None = None,
    out: Path | None = None,
    *,
    split: int = 1,
    short_side: int | None = None,
    drop_bad: bool = False,
    workers: int | None = None,
    force: bool = False,
) -> list[str]:
    """Write the lists, ``classes.txt`` and ``videos/``, and return a summary.

    The arguments are the options of ``mmvlt prepare``.
    """
    output = Output(out or Path('data', name))
    if videos is None and output.videos.is_dir():
        videos = output.videos
    _check_options(videos, short_side, drop_bad, workers)
    classes, splits = _read(name, videos if name == 'haa500' else annotations, split)
    labels = {key: class_indices(splits[key], classes, len(classes)) for key in splits}
    if not force:
        output.check_texts(['classes.txt', _REPORT, *(f'{key}.txt' for key in splits)])

    # From each annotated path to the one in `videos/`.
    paths = {entry.path: entry.path for each in splits.values() for entry in each}
    outcomes = dict.fromkeys(paths, Outcome())
    if videos is not None:
        videos = videos.resolve()
        found, problems = _locate(list(paths), videos, folders=name == 'sthv1')
        targets: dict[str, Path] = {}
        if short_side is None:
            output.link_videos(videos)
            paths |= {
                key: file.relative_to(videos).as_posix() for key, file in found.items()
            }
        else:
            output.claim_videos(videos, short_side)
            paths = {key: str(PurePosixPath(key).with_suffix('.mp4')) for key in paths}
            targets = {key: output.videos / paths[key] for key in found}
        outcomes |= problems | _process(found, targets, short_side, workers)

    texts = {'classes.txt': ''.join(f'{each}\n' for each in classes)}
    counted = name == 'sthv1' and short_side is None
    sizes, bad = [], []
    for key, entries in splits.items():
        rows = []
        for entry, (label,) in zip(entries, labels[key], strict=True):
            frames, problem = outcomes[entry.path]
            if problem:
                bad.append((key, paths[entry.path], problem))
            if not (problem and drop_bad):
                rows.append((paths[entry.path], *[frames] * counted, label))
        texts[f'{key}.txt'] = _table(rows, ' ')
        sizes.append(f'{len(rows):,} {key}')
    texts[_REPORT] = _table([('split', 'video', 'problem'), *bad], ',')
    output.write_texts(texts)

    notes = [f'Wrote {output.folder}: {len(classes)} classes; {", ".join(sizes)}.']
    if videos is None:
        notes.append(f'No video is checked. Pass --videos, or fill {output.videos}.')
    if bad:
        missing = sum(problem == 'missing' for *_, problem in bad)
        notes += [
            f'{missing:,} missing and {len(bad) - missing:,} unreadable videos are named '
            f'in {output.folder / _REPORT}.',
            'The lists leave them out.'
            if drop_bad
            else 'The lists keep them, so a test will stop. --drop-bad unlists them.',
        ]
    return notes


def _check_options(
    videos: Path | None, short_side: int | None, drop_bad: bool, workers: int | None
) -> None:
    if videos is None and (short_side is not None or drop_bad):
        raise ValueError('--short-side and --drop-bad need --videos.')
    if videos is not None and not videos.is_dir():
        raise FileNotFoundError(f'{videos} is no folder.')
    if short_side is not None and (short_side % 2 or not 16 <= short_side <= 4320):
        raise ValueError(
            f'--short-side must be even, from 16 to 4320, not {short_side}.'
        )
    if workers is not None and workers < 1:
        raise ValueError(f'--workers must be 1 or more, not {workers}.')


def _read(name: str, folder: Path | None, split: int) -> Annotations:
    if name not in READERS:
        raise ValueError(f'{name!r} is none of {", ".join(READERS)}.')
    if folder is None:
        raise ValueError(
            f'{name} needs --{"videos" if name == "haa500" else "annotations"}.'
        )
    if not folder.is_dir():
        raise FileNotFoundError(f'{folder} is no folder.')
    if split != 1 and name not in ('ucf101', 'hmdb51'):
        raise ValueError(f'{name} has one split only.')
    annotations = READERS[name](folder) if split == 1 else READERS[name](folder, split)
    for key, entries in annotations.splits.items():
        if not entries:
            raise ValueError(f'The annotations in {folder} list no {key} videos.')
        for path, _, origin in entries:
            if path.startswith('/') or '..' in path.split('/'):
                raise ValueError(f'{origin}: {path!r} leads out of the videos folder.')
    return annotations


def _locate(
    paths: list[str], root: Path, folders: bool
) -> tuple[dict[str, Path], dict[str, Outcome]]:
    """Find each video by its name, in any folder below ``root`` and in any format."""
    by_name = defaultdict(list)
    for file in filter(Path.is_dir, root.iterdir()) if folders else videos_under(root):
        by_name[file.stem].append(file)
    found, problems = {}, {}
    for path in paths:
        stem = PurePosixPath(path).stem
        # Some downloads of Kinetics name a clip by YouTube's 11 characters alone.
        short = re.sub(r'^(.{11})_\d{6}_\d{6}$', r'\1', stem)
        files = by_name.get(stem) or by_name.get(short, [])
        files = [f for f in files if f.as_posix().endswith(f'/{path}')] or files
        if len(files) == 1:
            found[path] = files[0]
        elif files:
            raise ValueError(
                f'{files[0]} and {files[1]} could both be {path}. Keep one.'
            )
        else:
            problems[path] = Outcome(problem='missing')
    if not found:
        raise FileNotFoundError(f'{root} has none of the videos, such as {paths[0]}.')
    return found, problems


def _process(
    sources: dict[str, Path],
    targets: dict[str, Path],
    short_side: int | None,
    workers: int | None,
) -> dict[str, Outcome]:
    count = min(workers or os.process_cpu_count() or 1, len(sources))
    # Python's default would import torch again, which takes seconds.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context('fork'))
    try:
        work = partial(check_or_copy, short_side=short_side)
        outcomes = pool.map(work, sources.values(), map(targets.get, sources))
        shown = track(outcomes, 'Resizing' if targets else 'Checking', len(sources))
        return dict(zip(sources, shown, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for the rest.


def _table(rows: list, delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator='\n').writerows(rows)
    return text.getvalue()
