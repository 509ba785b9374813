"""``torchvision://resnet50`` needs torchvision, which MMAction2 does not declare.

mmengine's own table has those URLs. Unnecessary with an mmengine after 0.10.7 that
reads it without importing torchvision.
"""

from importlib.util import find_spec
from pathlib import Path

import mmengine
from mmengine.runner import checkpoint


def mend() -> None:
    if find_spec('torchvision') is None:
        table = Path(mmengine.__file__).parent / 'hub' / 'torchvision_0.12.json'
        checkpoint.get_torchvision_models = lambda: mmengine.load(table)
