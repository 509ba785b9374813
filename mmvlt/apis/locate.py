"""Find the configs and scripts that MMAction2 and mmvlt ship."""

from difflib import get_close_matches
from importlib import import_module
from pathlib import Path


def shipped(package: str, folder: str) -> Path:
    """A package's ``configs`` or ``tools``, in its wheel or its source checkout."""
    code = Path(next(iter(import_module(package).__path__)))
    for root in (code / '.mim', code.parent):
        if (root / folder).is_dir():
            return root / folder
    raise FileNotFoundError(f'{package} at {code} was installed without its {folder}.')


def find_config(name: str) -> Path:
    """A config file, or the name of one of mmvlt's or of MMAction2's zoo."""
    if Path(name).is_file():
        return Path(name)
    roots = [
        shipped('mmvlt', 'configs'),
        shipped('mmaction', 'configs') / 'recognition',
    ]
    files = [file for root in roots for file in sorted(root.rglob('*.py'))]
    ending = '/' + name.rpartition('::')[2].removesuffix('.py') + '.py'
    for file in files:
        if file.as_posix().endswith(ending):
            return file
    close = get_close_matches(Path(name).stem, [file.stem for file in files])
    hint = f' Did you mean {" or ".join(close)}?' if close else ''
    raise FileNotFoundError(f'{name} is neither a file nor a shipped config.{hint}')
