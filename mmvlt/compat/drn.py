"""MMAction2 1.2.0 on PyPI lacks ``localizers/drn``, which ``mmaction.models`` imports.

Unnecessary with a release after 1.2.0 that packages the folder.
"""

import sys
from pathlib import Path
from types import ModuleType

import mmaction


class DRN:
    """Holds the place of the missing localizer."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise ImportError('DRN is only in source checkouts of MMAction2.')


def mend() -> None:
    if Path(mmaction.__file__).with_name('models').joinpath('localizers/drn').is_dir():
        return
    for name in ('drn', 'drn.drn'):
        module = ModuleType(f'mmaction.models.localizers.{name}')
        vars(module).update(DRN=DRN, __path__=[])
        sys.modules.setdefault(module.__name__, module)
