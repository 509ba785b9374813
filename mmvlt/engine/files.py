"""Write a file so that a kill leaves the old one or the new one, never a part."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write to, which then takes the place of ``target``."""
    draft = target.with_name(f'.{target.name}.partial')
    try:
        yield draft
        with draft.open('rb+') as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_all(contents: Mapping[Path, bytes], force: bool) -> None:
    """Write every file, or unless forced none, if one exists with other content."""
    for path, content in contents.items():
        if not force and path.exists() and path.read_bytes() != content:
            raise FileExistsError(f'{path} exists and differs. --force replaces it.')
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
