"""Distributed runs select a GPU twice, even where there is none.

Unnecessary with an mmengine after 0.10.7 that starts gloo and wraps a model on a CPU.
"""

from functools import wraps
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.dist import utils
from mmengine.model import MMDistributedDataParallel


def _start_gloo(backend: str, init_backend: str = 'torch', **kwargs: Any) -> None:
    # Every stock config asks for nccl, which needs a GPU.
    torch.distributed.init_process_group(
        'gloo' if backend == 'nccl' else backend, **kwargs
    )


def mend() -> None:
    if get_device() != 'cpu':
        return
    stock_init = MMDistributedDataParallel.__init__

    @wraps(stock_init)
    def init(self: MMDistributedDataParallel, *args: Any, **kwargs: Any) -> None:
        stock_init(self, *args, **{**kwargs, 'device_ids': None})

    MMDistributedDataParallel.__init__ = init
    utils._init_dist_pytorch = _start_gloo
