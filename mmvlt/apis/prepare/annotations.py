"""Read the annotation files of each dataset as its makers publish them."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...datasets.video_lists import (
    Entry,
    numbered_lines,
    read_class_folders,
    read_lines,
)


class Annotations(NamedTuple):
    """Paths in ``splits`` are those of the makers' download; labels are unchecked."""

    classes: list[str]
    splits: dict[str, list[Entry]]


def _matches(folder: Path, pattern: str) -> list[Path]:
    """Files in ``folder`` or in one directly below it, as archives unpack."""
    files = sorted([*folder.glob('*'), *folder.glob('*/*')])
    return [
        f for f in files if re.fullmatch(pattern, f.name, re.I) and f.name[0] != '.'
    ]


def _find(folder: Path, name: str, pattern: str | None = None) -> Path:
    found = _matches(folder, pattern or re.escape(name))
    if not found:
        raise FileNotFoundError(f'{folder} has no {name}.')
    if len(found) > 1:
        raise ValueError(f'{found[0]} and {found[1]} could both be {name}. Keep one.')
    return found[0]


def _rows(file: Path, pattern: str, example: str) -> Iterator[tuple[str, re.Match]]:
    lines = numbered_lines(str(file))
    if not lines:
        raise ValueError(f'{file} is empty.')
    for origin, line in lines:
        if not (match := re.fullmatch(pattern, line.strip())):
            raise ValueError(f'{origin}: expected {example!r}, not {line.strip()!r}.')
        yield origin, match


def _numbered_names(file: Path, pattern: str, example: str, first: int) -> list[str]:
    names: list[str] = []
    for origin, row in _rows(file, pattern, example):
        if int(row[1]) != first + len(names):
            raise ValueError(f'{origin}: expected class {first + len(names)}.')
        names.append(row[2])
    return names


def _json(file: Path, read: Callable) -> list:
    try:
        items = json.loads('\n'.join(read_lines(str(file))))
        return [read(item, f'{file}, item {n}') for n, item in enumerate(items, 1)]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{file} is not in Diving48's format: {error!r}") from error


def _diving48(folder: Path) -> Annotations:
    def entry(item: dict, origin: str) -> Entry:
        name, label = item['vid_name'], str(item['label']).removesuffix('.0')
        if not (isinstance(name, str) and name.strip()):
            raise ValueError(f'{origin} has no vid_name')
        return Entry(f'{name.strip()}.mp4', [int(label)], origin)

    vocabulary = _find(folder, 'Diving48_vocab.json')
    return Annotations(
        _json(vocabulary, lambda parts, _: '_'.join(parts)),
        {
            split: _json(_find(folder, f'Diving48_V2_{name}.json'), entry)
            for split, name in (('train', 'train'), ('val', 'test'))
        },
    )


def _finegym(name: str, folder: Path) -> Annotations:
    classes = _numbered_names(
        _find(folder, f'{name}_categories.txt'),
        r'Clabel:\s*(\d+);[^;]*;[^;]*;\s*(.+)',
        'Clabel: 0; set: 1; Glabel: 1; NAME',
        first=0,
    )
    files = dict(train='train_element_v1.0', val='val_element')
    return Annotations(
        classes,
        {
            split: [
                Entry(f'{row[1]}.mp4', [int(row[2])], origin)
                for origin, row in _rows(
                    _find(folder, f'{name}_{file}.txt'), r'([\w-]+)\s+(\d+)', 'CLIP 0'
                )
            ]
            for split, file in files.items()
        },
    )


def _ucf101(folder: Path, split: int = 1) -> Annotations:
    names = _find(folder, 'classInd.txt')
    # The test list has no labels and the training list counts from 1; folders serve both.
    form = r'((\w+)/\w+\.avi)(\s+\d+)?', 'CLASS/VIDEO.avi'
    return Annotations(
        _numbered_names(names, r'(\d+)\s+(\w+)', '1 CLASS', first=1),
        {
            ours: [
                Entry(row[1], row[2], origin)
                for origin, row in _rows(
                    _find(folder, f'{name}list0{split}.txt'), *form
                )
            ]
            for ours, name in (('train', 'train'), ('val', 'test'))
        },
    )


def _hmdb51(folder: Path, split: int = 1) -> Annotations:
    ending = f'_test_split{split}.txt'
    files = {f.name[: -len(ending)]: f for f in _matches(folder, f'.+{ending}')}
    _check_class_count(folder, len(files), 51, f'files named CLASS{ending}')
    by_flag: dict[str, list[Entry]] = {'0': [], '1': [], '2': []}
    for name, file in sorted(files.items()):
        for origin, row in _rows(file, r'(.+\.avi)\s+([012])', 'VIDEO.avi 1'):
            by_flag[row[2]].append(Entry(f'{name}/{row[1]}', name, origin))
    return Annotations(sorted(files), dict(train=by_flag['1'], val=by_flag['2']))


def _haa500(folder: Path) -> Annotations:
    """``folder`` holds the videos, ``CLASS/CLASS_000.mp4`` to ``CLASS_019.mp4``."""
    videos = [Path(entry.path) for entry in read_class_folders(str(folder))]
    classes = sorted({video.parts[0] for video in videos})
    _check_class_count(folder, len(classes), 500, 'class folders')
    numbers = dict(train=range(16), val=range(16, 17), test=range(17, 20))
    return Annotations(
        classes,
        {
            split: [
                Entry(f'{name}/{name}_{number:03}.mp4', [label], str(folder / name))
                for label, name in enumerate(classes)
                for number in own
            ]
            for split, own in numbers.items()
        },
    )


def _sthv1(folder: Path) -> Annotations:
    def rows(name: str, pattern: str, example: str) -> Iterator[tuple[str, re.Match]]:
        return _rows(
            _find(folder, f'something-something-v1-{name}.csv'), pattern, example
        )

    classes = [row[0] for _, row in rows('labels', '.+', 'LABEL')]
    _check_class_count(folder, len(classes), 174, 'labels')
    return Annotations(
        classes,
        {
            split: [
                Entry(row[1], row[2], origin)
                for origin, row in rows(name, r'(\d+) *[;,\t]\s*(.+)', 'ID;LABEL')
            ]
            for split, name in (('train', 'train'), ('val', 'validation'))
        },
    )


def _kinetics400(folder: Path) -> Annotations:
    splits = {}
    for split, word in ('train', 'train'), ('val', 'val(idate)?'):
        pattern = rf'(kinetics.*[_-])?{word}\.csv'
        # Testing a published model needs no training list.
        if split == 'val' or _matches(folder, pattern):
            splits[split] = _kinetics_rows(_find(folder, f'{split}.csv', pattern))
    classes = sorted({str(entry.labels) for each in splits.values() for entry in each})
    _check_class_count(folder, len(classes), 400, 'labels')
    return Annotations(classes, splits)


def _kinetics_rows(file: Path) -> list[Entry]:
    rows, entries = csv.DictReader(read_lines(str(file)), skipinitialspace=True), []
    for row in rows:
        origin = f'{file}, line {rows.line_num}'
        if not any(cell and str(cell).strip() for cell in row.values()):
            continue
        try:
            start, end = int(row['time_start']), int(row['time_end'])
            label, name = row['label'].strip(), row['youtube_id'].strip()
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f'{origin}: expected the columns label, youtube_id, time_start and '
                'time_end, under a header row and separated by commas.'
            ) from error
        if not (label and name):
            raise ValueError(f'{origin}: the label or the youtube_id is empty.')
        entries.append(Entry(f'{name}_{start:06}_{end:06}.mp4', label, origin))
    return entries


def _check_class_count(folder: Path, count: int, expected: int, what: str) -> None:
    if count != expected:
        raise ValueError(
            f'{folder} has {count} {what}, not {expected}, so the classes would get '
            'other indices than in published models.'
        )


READERS: dict[str, Callable[..., Annotations]] = {
    'diving48': _diving48,
    'gym99': partial(_finegym, 'gym99'),
    'gym288': partial(_finegym, 'gym288'),
    'ucf101': _ucf101,
    'hmdb51': _hmdb51,
    'haa500': _haa500,
    'sthv1': _sthv1,
    'kinetics400': _kinetics400,
}
