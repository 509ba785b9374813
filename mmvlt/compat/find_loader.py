"""mmengine 0.10.7 and mmcv call ``pkgutil.find_loader``, which Python 3.14 removed.

So no runner starts. Unnecessary with releases that use ``importlib``.
"""

from importlib.util import find_spec
from types import SimpleNamespace

from mmcv.utils import ext_loader
from mmengine.utils.dl_utils import misc


def mend() -> None:
    # Both only ask whether the result is None.
    for module in (misc, ext_loader):
        vars(module).update(pkgutil=SimpleNamespace(find_loader=find_spec))
