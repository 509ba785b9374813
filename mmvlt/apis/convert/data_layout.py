"""Work out the splits and classes of a folder of videos."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...datasets.video_lists import (
    Entry,
    class_indices,
    class_names,
    read_class_folders,
    read_lines,
    read_list,
)

HELD_OUT = 0.2
MAX_CLASSES = 100_000
_SPLIT_WORDS = {'train': 'train(ing)?', 'val': 'val(id|idation)?', 'test': 'test(ing)?'}
_NAME_FILES = ('classes.txt', 'class_names.txt', 'label_map.txt')


@dataclass
class Split:
    source: (
        Path | None
    )  # A list or a folder; None for a list that is yet to be written.
    root: Path
    rows: list[tuple[str, int]]


@dataclass
class Layout:
    splits: dict[str, Split]
    classes: list[str] | None
    num_classes: int


def find_layout(folder: Path, notes: list[str]) -> Layout:
    """Read class folders, with or without ``train/`` and ``val/``, or list files."""
    if not folder.is_dir():
        raise FileNotFoundError(f'{folder} is no folder.')
    sources = _find_sources(folder)
    entries = {
        name: (read_class_folders if source.is_dir() else read_list)(str(source))
        for name, source in sources.items()
    }
    everything = [entry for each in entries.values() for entry in each]
    classes = _named_classes(folder) or class_names(everything)
    if classes and class_names(everything):
        class_indices(everything, classes, None)
        trained = {str(entry.labels) for entry in entries['train']}
        if strays := [entry for entry in everything if entry.labels not in trained]:
            raise ValueError(
                f'{strays[0].origin}: the class {strays[0].labels!r} has no training video.'
            )

    splits = {}
    for name, source in sources.items():
        labels = class_indices(
            entries[name], classes, len(classes or []) or MAX_CLASSES
        )
        rows = [
            (e.path, each[0]) for e, each in zip(entries[name], labels, strict=True)
        ]
        root = source if source.is_dir() else _find_root(folder, name, entries[name])
        splits[name] = Split(source, root, rows)
    rows = [row for split in splits.values() for row in split.rows]
    used = {label for _, label in rows}
    if len(used) < 2:
        raise ValueError(f'{folder} has videos of one class only; training needs two.')
    num_classes = len(classes) if classes else max(used) + 1
    if len(used) < num_classes:
        notes.append(
            f'{num_classes - len(used)} of {num_classes} classes have no video.'
        )

    if len(splits) == 1:
        splits = _hold_out(splits['train'])
        notes.append(
            f'There is no validation set, so {HELD_OUT:.0%} of each class is held out.'
        )
    splits.setdefault('val', splits.get('test', splits['train']))
    splits.setdefault('test', splits['val'])
    sizes = ', '.join(f'{len(splits[name].rows)} {name}' for name in _SPLIT_WORDS)
    notes.append(f'{num_classes} classes. Videos: {sizes}.')
    return Layout(splits, classes or _folder_classes(rows, num_classes), num_classes)


def _find_sources(folder: Path) -> dict[str, Path]:
    children = [p for p in sorted(folder.iterdir()) if not p.name.startswith('.')]
    lists = [
        path
        for path in children
        if path.suffix.lower() in ('.txt', '.csv', '.tsv')
        and path.name.lower() not in _NAME_FILES
        and not re.match('readme|licen[cs]e', path.name.lower())
    ]
    folders = [path for path in children if path.is_dir()]
    for candidates, form in (
        (lists, '(.*[^a-z])?{}(list)?([^a-z].*)?'),
        (folders, '{}'),
    ):
        found = {}
        for name, word in _SPLIT_WORDS.items():
            hits = [
                p for p in candidates if re.fullmatch(form.format(word), p.name.lower())
            ]
            if len(hits) > 1:
                names = ' and '.join(hit.name for hit in hits)
                raise ValueError(
                    f'{folder} has several {name} sets: {names}. Keep one.'
                )
            if hits:
                found[name] = hits[0]
        if 'train' in found:
            # Beside other classes, `train` is the vehicle.
            if candidates is folders and len(found) == 1 and len(folders) > 1:
                break
            return found
    # One list with no split in its name counts unless it is notes beside class folders.
    if len(lists) == 1 and (
        len(folders) < 2 or lists[0].stem.lower() in ('labels', 'list')
    ):
        return {'train': lists[0]}
    return {'train': folder}


def _named_classes(folder: Path) -> list[str] | None:
    for file in (folder / name for name in _NAME_FILES):
        if file.is_file():
            return [line.strip() for line in read_lines(str(file)) if line.strip()]
    return None


def _folder_classes(rows: list[tuple[str, int]], count: int) -> list[str] | None:
    """Names for numbered classes, where each has a folder of its own."""
    pairs = sorted({(label, PurePosixPath(path).parent.name) for path, label in rows})
    names = [name for _, name in pairs]
    one_each = [label for label, _ in pairs] == list(range(count))
    return names if one_each and len(set(names)) == count else None


def _find_root(folder: Path, split: str, entries: list[Entry]) -> Path:
    """The folder that a list's paths start from."""
    names = ('', split, f'videos_{split}', f'videos/{split}', 'videos')
    roots = [folder / name for name in names]
    root = next((r for r in roots if (r / entries[0].path).is_file()), folder)
    if missing := [entry for entry in entries if not (root / entry.path).is_file()]:
        raise FileNotFoundError(
            f'{missing[0].origin}: {root / missing[0].path} does not exist '
            f'({len(missing)} of {len(entries)} listed videos are missing).'
        )
    return root


def _hold_out(everything: Split) -> dict[str, Split]:
    by_class = defaultdict(list)
    for row in everything.rows:
        by_class[row[1]].append(row)
    train, val = [], []
    for rows in by_class.values():
        random.Random(0).shuffle(rows)
        held = max(round(len(rows) * HELD_OUT), len(rows) > 1)
        val += rows[:held]
        train += rows[held:]
    if not val:
        raise ValueError('Each class has one video, so none can be held out.')
    return {
        name: Split(None, everything.root, sorted(rows))
        for name, rows in (('train', train), ('val', val))
    }
