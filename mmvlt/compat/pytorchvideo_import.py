"""pytorchvideo 0.1.5, which MViT's and UniFormerV2's recipes use, does not import.

It asks for a module that torchvision 0.17 made private, and for a TorchScript decorator
that torch 2.16 lacks. Unnecessary with a release that needs neither.
"""

import sys
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch


def mend() -> None:
    from mmaction.datasets.transforms import PytorchVideoWrapper

    stock_init = PytorchVideoWrapper.__init__

    @wraps(stock_init)
    def init(self: PytorchVideoWrapper, *args: Any, **kwargs: Any) -> None:
        if find_spec('torchvision'):
            moved = import_module('torchvision.transforms._functional_tensor')
            sys.modules.setdefault('torchvision.transforms.functional_tensor', moved)
        with patch('torch.jit.script_method', lambda method: method, create=True):
            stock_init(self, *args, **kwargs)

    PytorchVideoWrapper.__init__ = init
