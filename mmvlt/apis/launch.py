"""Run MMAction2's own ``train.py`` and ``test.py``."""

import runpy
import sys
from collections.abc import Sequence

from .locate import find_config, shipped


def run_tool(name: str, arguments: Sequence[str]) -> None:
    """Run the script in this process. A leading config may be given by name."""
    script = str(shipped('mmaction', 'tools') / f'{name}.py')
    sys.argv = [script, *arguments]
    if arguments and not arguments[0].startswith('-'):
        sys.argv[1] = str(find_config(arguments[0]))
    runpy.run_path(script, run_name='__main__')
