"""Read labelled videos from a list file or from class folders."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mmengine.fileio import get

VIDEO_SUFFIXES = (
    *('.3gp', '.avi', '.flv', '.gif', '.m2ts', '.m4v', '.mkv', '.mov', '.mp4'),
    *('.mpeg', '.mpg', '.mts', '.mxf', '.ogv', '.ts', '.webm', '.wmv'),
)
_DELIMITERS = '\t,;|'
_SUFFIX = '|'.join(map(re.escape, VIDEO_SUFFIXES))
_GAP = rf'[\s{_DELIMITERS}]'
# Names may hold any separator, so a path ends at its quote or its suffix. Only one with
# neither ends at the first delimiter, or else at the last space.
_ROW_FORMS = [
    re.compile(rf'(?P<path>{path})(?P<gap>{_GAP}+|$)(?P<label>.*)', re.IGNORECASE)
    for path in (
        r'"(?:[^"]|"")*"',
        r"'.*?'",
        rf'.*(?:{_SUFFIX})',
        rf'[^{_DELIMITERS}]+(?=[{_DELIMITERS}])',
        r'\S+(?=(?:\s+-?\d+)*$)',
        r'.*\S(?=\s)',
    )
]
_HAS_VIDEO = re.compile(rf'(?:{_SUFFIX})(?!\w)', re.IGNORECASE)
_PATH_COLUMN = re.compile(r'path|file|video|clip', re.IGNORECASE)
_LABEL_COLUMN = re.compile(r'label|class|categor|action|target', re.IGNORECASE)
# As spreadsheets and numpy.savetxt write whole numbers too: 3.0, 3.000e+00.
_NUMBER = re.compile(r'[-+]?\d+(\.\d*)?(e\+\d\d)?', re.IGNORECASE)


class Entry(NamedTuple):
    """One video and its labels: class indices, or one class name."""

    path: str
    labels: list[int] | str
    origin: str  # The file and line, for messages.


def read_lines(file: str) -> list[str]:
    try:
        return get(file).decode('utf-8-sig').splitlines()
    except UnicodeDecodeError as error:
        raise ValueError(f'{file} is not UTF-8 text; save it as UTF-8.') from error


def numbered_lines(file: str) -> list[tuple[str, str]]:
    """Each line that is neither blank nor a comment, after its file and number."""
    return [
        (f'{file}, line {number}', line)
        for number, line in enumerate(read_lines(file), 1)
        if line.strip(f' {_DELIMITERS}') and not re.match(r'\s*#(\s|#|$)', line)
    ]


def read_list(file: str) -> list[Entry]:
    """Read lines of ``PATH LABEL``, however they are separated and quoted."""
    rows = numbered_lines(file)
    titled = bool(rows and _LABEL_COLUMN.search(rows[0][1]))
    first = next((i for i, (_, line) in enumerate(rows) if _is_data(line)), int(titled))
    if first and not (
        _LABEL_COLUMN.search(rows[first - 1][1])
        or any(_HAS_VIDEO.search(line) for _, line in rows)
    ):
        first = int(titled)  # Among names with no suffix, a title may be a video.
    header, rows = rows[first - 1][1] if first else '', rows[first:]
    columns = _find_columns(header)
    entries = []
    for origin, line in rows:
        if line == header:  # Lists that were joined end to end repeat it.
            continue
        path, label = _cells(line, *columns) if columns else _split(origin, line)
        if label.startswith('"'):
            raise ValueError(f'{origin}: the quote before {label[1:]!r} is not closed.')
        if not path or not label:
            missing = 'label' if path else 'video'
            raise ValueError(f'{origin}: {line.strip()!r} has no {missing}.')
        entries.append(Entry(path.replace('\\', '/'), _parse_label(label), origin))
    if not entries:
        raise ValueError(f'{file} lists no videos.')
    bare = [entry for entry in entries if '.' not in entry.path]
    if 0 < len(bare) < len(entries) / 2:  # Such as a spreadsheet's row of totals.
        raise ValueError(f'{bare[0].origin}: {bare[0].path!r} is no video file name.')
    return entries


def read_frame_list(
    file: str, counts: int, multi_class: bool = False
) -> list[tuple[Entry, list[int]]]:
    """Read lines of a folder, ``counts`` numbers of frames, and class indices."""
    # Numbers are taken from the end, since a folder's name may hold spaces and digits.
    repeats = f'{counts + 1},' if multi_class else counts + 1
    form = re.compile(rf'(.+?)((?:{_GAP}+"?-?\d+(?:\.0*)?"?){{{repeats}}}){_GAP}*')
    lines = numbered_lines(file)
    if lines and not re.search(rf'{_GAP}"?\d', lines[0][1]):
        origin, header = lines[0]
        if not re.search(rf'({_LABEL_COLUMN.pattern})\w*\W*$', header, re.IGNORECASE):
            raise ValueError(f'{origin}: {header.strip()!r} does not end with a label.')
        lines = [row for row in lines if row[1] != header]
    rows = []
    for origin, line in lines:
        match = form.fullmatch(line.strip())
        numbers = [
            int(float(n)) for n in re.findall(r'[-\d.]+', match[2] if match else '')
        ]
        if not match or min(numbers[:counts]) < 0:
            expected = 'FOLDER OFFSET FRAMES' if counts == 2 else 'FOLDER FRAMES'
            raise ValueError(f'{origin}: {line.strip()!r} is not {expected} LABEL.')
        delimited = set(match[1]) & set(match[2]) & set(_DELIMITERS)
        if match[1][0] != '"' and (delimited or re.search(rf'{_GAP}\d+$', match[1])):
            raise ValueError(
                f'{origin}: {match[1]!r} could be a folder or several columns. Quote it.'
            )
        path = _unquote(match[1]).replace('\\', '/')
        rows.append((Entry(path, numbers[counts:], origin), numbers[:counts]))
    if not rows:
        raise ValueError(f'{file} lists no videos.')
    return rows


def _is_data(line: str) -> bool:
    """Whether a line is a video's, and not a title or a header above them."""
    numbered = re.fullmatch(rf'\s*[^\s{_DELIMITERS}]+({_GAP}+\d+)+{_GAP}*', line)
    return bool(numbered or _HAS_VIDEO.search(line))


def _find_columns(header: str) -> tuple[str, int, int] | None:
    """The delimiter and the columns of path and label, where a header names them."""
    for delimiter in _DELIMITERS:
        names = header.split(delimiter)
        labels = [i for i, name in enumerate(names) if _LABEL_COLUMN.search(name)]
        paths = [
            i
            for i, name in enumerate(names)
            if _PATH_COLUMN.search(name) and i not in labels
        ]
        if len(paths) == len(labels) == 1 and (len(names) > 2 or labels < paths):
            return delimiter, paths[0], labels[0]
    return None


def _cells(line: str, delimiter: str, path: int, label: int) -> tuple[str, str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    cells += [''] * max(path, label)
    return cells[path].strip(), cells[label].strip()


def _split(origin: str, line: str) -> tuple[str, str]:
    line = line.strip().strip(f' {_DELIMITERS}')
    row = next(filter(None, (form.fullmatch(line) for form in _ROW_FORMS)), None)
    if row is None:
        return line, ''
    label = _unquote(row['label'])
    delimiters = set(row['gap']) & set(_DELIMITERS)
    is_name = isinstance(_parse_label(label), str)
    if is_name and (label == row['label'] or '"' in label) and delimiters & set(label):
        raise ValueError(
            f'{origin}: {label!r} could be one class name or several columns. Quote the '
            'name, or add a header row that names the `path` and `label` columns.'
        )
    return _unquote(row['path'].strip()), label


def _unquote(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in '"\'':
        return text[1:-1].replace('""', '"').strip()
    return text


def _parse_label(text: str) -> list[int] | str:
    parts = re.split(f'{_GAP}+', text)
    if all(_NUMBER.fullmatch(part) and float(part).is_integer() for part in parts):
        return [int(float(part)) for part in parts]
    return _plain_name(text)


def _plain_name(name: str) -> str:
    """A class name with one spelling for each accent and each kind of space."""
    return ' '.join(unicodedata.normalize('NFC', name).split())


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith(('.', '__MACOSX')))


def videos_under(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = _visible(folders)
        for name in _visible(files):
            if name.lower().endswith(VIDEO_SUFFIXES):
                yield Path(parent, name)


def read_class_folders(root: str) -> list[Entry]:
    """Read ``root/CLASS/.../VIDEO``. Paths are relative to ``root``."""
    entries = []
    for video in videos_under(Path(root)):
        path = video.relative_to(root)
        if len(path.parts) == 1:
            raise ValueError(f'{video} is in no class folder.')
        entries.append(Entry(path.as_posix(), _plain_name(path.parts[0]), str(video)))
    if not entries:
        raise ValueError(f'{root} has no class folders with videos in them.')
    return entries


def class_names(entries: list[Entry]) -> list[str] | None:
    """The sorted names that label the entries, or ``None`` if indices do."""
    named = [entry for entry in entries if isinstance(entry.labels, str)]
    if named and len(named) < len(entries):
        numbered = next(e for e in entries if not isinstance(e.labels, str))
        raise ValueError(
            f'{named[0].origin}: the label {named[0].labels!r} is a name, but '
            f'{numbered.origin} has a number. Use one kind.'
        )
    first_uses: dict[str, Entry] = {}
    for entry in named:
        key = unicodedata.normalize('NFKC', str(entry.labels)).casefold().rstrip('.')
        first = first_uses.setdefault(key, entry)
        if first.labels != entry.labels:
            raise ValueError(
                f'{entry.origin}: {entry.labels!r} is nearly {first.labels!r} of '
                f'{first.origin}. Spell a class one way.'
            )
    return sorted(str(entry.labels) for entry in first_uses.values()) or None


def class_indices(
    entries: list[Entry],
    classes: list[str] | None,
    num_classes: int | None,
    multi_class: bool = False,
) -> list[list[int]]:
    """The labels of each entry as checked class indices."""
    index_of = {_plain_name(name): index for index, name in enumerate(classes or [])}
    indices = []
    for _, labels, origin in entries:
        if isinstance(labels, str):
            if labels not in index_of:
                raise ValueError(f'{origin}: {labels!r} is none of the classes.')
            labels = [index_of[labels]]
        if len(labels) > 1 and not multi_class:
            raise ValueError(f'{origin}: {len(labels)} labels, but multi_class is off.')
        if min(labels) < 0 or (num_classes and max(labels) >= num_classes):
            allowed = f'0 to {num_classes - 1}' if num_classes else 'from 0'
            got = ' '.join(map(str, labels))
            raise ValueError(f'{origin}: label {got} is out of range ({allowed}).')
        indices.append(labels)
    return indices
