"""Checkpoints that survive a kill during the save."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmaction.registry import HOOKS
from mmengine.dist import is_main_process, master_only
from mmengine.fileio import LocalBackend
from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner

from .files import replacing


class _LateRemoval(LocalBackend):
    """Notes the files that the stock hook removes before it saves their successors."""

    def __init__(self) -> None:
        self.outdated: list[Path] = []

    def remove(self, filepath: str | Path) -> None:
        self.outdated.append(Path(filepath))

    def rmtree(self, dir_path: str | Path) -> None:
        """Our checkpoints are files; a folder named in a resumed one is not ours."""


class _StagedRunner:
    """The runner as the stock hook sees it while it saves."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.saved: list[Path] = []
        # The stock hook truncates and rewrites `last_checkpoint` in the work dir.
        self.work_dir = Path(runner.work_dir, '.staging')

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runner, name)

    @master_only
    def save_checkpoint(
        self, out_dir: str, filename: str, *args: Any, **kw: Any
    ) -> None:
        self.work_dir.mkdir(exist_ok=True)
        with replacing(Path(out_dir, filename)) as draft:
            self._runner.save_checkpoint(str(draft.parent), draft.name, *args, **kw)
        self.saved.append(Path(out_dir, filename))


@HOOKS.register_module()
class AtomicCheckpointHook(CheckpointHook):
    """``CheckpointHook`` in a safe order: save whole, point to it, then remove the old."""

    def _save_checkpoint(self, runner: Runner) -> None:
        with self._staged(runner) as staged:
            super()._save_checkpoint(staged)

    def _save_best_checkpoint(self, runner: Runner, metrics: dict) -> None:
        with self._staged(runner) as staged:
            super()._save_best_checkpoint(staged, metrics)

    @contextmanager
    def _staged(self, runner: Runner) -> Iterator[Any]:
        backend = getattr(self, 'file_backend', None)
        if not isinstance(backend, LocalBackend):  # Object stores write whole files.
            yield runner
            return
        staged, removal = _StagedRunner(runner), _LateRemoval()
        self.file_backend = removal
        try:
            yield staged
        finally:
            self.file_backend = backend
        if not (staged.saved and is_main_process()):
            return
        pointer = staged.work_dir / 'last_checkpoint'
        if pointer.exists():
            with replacing(Path(runner.work_dir, pointer.name)) as draft:
                pointer.replace(draft)
        staged.work_dir.rmdir()
        for file in removal.outdated:
            # A resumed checkpoint names the best file of its own run, which may be
            # another folder's.
            ours = file.resolve().is_relative_to(Path(self.out_dir).resolve())
            if ours and file not in staged.saved:
                file.unlink(missing_ok=True)
