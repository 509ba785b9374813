"""The folder that ``prepare`` writes. It replaces only what it wrote itself."""

import hashlib
import json
from pathlib import Path

from ...engine.files import replacing


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.videos = folder / 'videos'
        self._record_file = folder / '.prepared.json'
        known = self._record_file.exists()
        self._record = json.loads(self._record_file.read_text()) if known else {}

    def check_texts(self, names: list[str]) -> None:
        for name in names:
            file = self.folder / name
            if file.exists() and _digest(file.read_bytes()) not in self._record.get(
                name, ()
            ):
                raise FileExistsError(
                    f'{file} was written or edited by someone else. --force replaces it.'
                )

    def write_texts(self, texts: dict[str, str]) -> None:
        # Recorded first and beside the old ones, so that a kill leaves no file unknown.
        for name, text in texts.items():
            digests = {*self._record.get(name, ()), _digest(text.encode())}
            self._record[name] = sorted(digests)
        self._save_record()
        for name, text in texts.items():
            with replacing(self.folder / name) as draft:
                draft.write_bytes(text.encode())

    def link_videos(self, originals: Path) -> None:
        self._check_outside(self.folder, originals)
        if self.videos.resolve() == originals:
            return
        if self.videos.exists() or self.videos.is_symlink():
            raise FileExistsError(
                f'{self.videos} exists and is not {originals}. Choose another --out.'
            )
        self._record['link'] = str(originals)
        self._save_record()
        self.videos.symlink_to(originals, target_is_directory=True)

    def claim_videos(self, originals: Path, short_side: int) -> None:
        """Make ``videos`` a folder for copies, unless it holds anything else."""
        self._check_outside(self.folder, originals)
        if self.videos.is_symlink() and str(self.videos.readlink()) == self._record.get(
            'link'
        ):
            self.videos.unlink()
        self._check_outside(self.videos, originals)
        copies = [str(originals), short_side]
        if any(self.videos.glob('*')) and self._record.get('copies') != copies:
            raise FileExistsError(
                f'{self.videos} holds other files than copies of {originals} at '
                f'{short_side} pixels. Choose another --out.'
            )
        self._record['copies'] = copies
        self._save_record()
        self.videos.mkdir(exist_ok=True)

    @staticmethod
    def _check_outside(path: Path, originals: Path) -> None:
        if path.resolve().is_relative_to(originals):
            raise ValueError(
                f'{path} is among the originals in {originals}. Choose another --out.'
            )

    def _save_record(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._record_file) as draft:
            draft.write_text(json.dumps(self._record))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
