"""mmengine 0.10.7 either runs the code in a checkpoint or cannot load it.

Its checkpoints hold objects that ``weights_only`` rejects; downloads, and every file
before torch 2.6, are unpickled with no restriction; and ``--resume`` runs
``meta['config']`` as Python. Unnecessary with an mmengine that saves plain data,
always loads with ``weights_only`` and does not evaluate that entry.
"""

import io
import pickle
import zipfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlparse

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import checkpoint as mmengine_checkpoint
from torch import _weights_only_unpickler

# Before 2.6, `weights_only` cannot allow a stand-in under another's name.
_TORCH_TAKES_OUR_LIST = torch.__version__ >= '2.6'


def _history_statistic(owner: object, name: str) -> Any:
    """Stand in for ``getattr``, which reaches any code if it is allowed itself."""
    if owner is HistoryBuffer and name in ('min', 'max', 'mean', 'current'):
        return getattr(HistoryBuffer, name)
    raise pickle.UnpicklingError(f'the file asks for the attribute {name!r}')


_ALLOWED: dict[str, Any] = {
    'builtins.getattr': _history_statistic,
    '_codecs.encode': str.encode,  # How pickle's protocol 2 spells bytes.
    'builtins.bytes': bytes,  # And empty ones.
    'collections.Counter': Counter,
    'mmengine.logging.history_buffer.HistoryBuffer': HistoryBuffer,
    'numpy.ndarray': np.ndarray,
    'numpy.dtype': np.dtype,
    **{
        f'numpy.{core}.multiarray.{name}': example.__reduce__()[0]
        for core in ('core', '_core')  # NumPy 1 and 2.
        for name, example in (('_reconstruct', np.zeros(0)), ('scalar', np.int8(0)))
    },
}
_NUMBER_DTYPES = {type(np.dtype(code)) for code in '?bBhHiIlLqQefd'}


class _AllowListUnpickler(pickle.Unpickler):
    """``weights_only`` for torch 2.3 to 2.5: torch's own allow-list, and ours."""

    def find_class(self, module: str, name: str) -> Any:
        full_name = f'{module}.{name}'.replace('__builtin__', 'builtins')
        allowed = _weights_only_unpickler._get_allowed_globals() | _ALLOWED
        if full_name not in allowed:
            raise pickle.UnpicklingError(f'the file asks for {full_name}')
        return allowed[full_name]


def _load_with_own_unpickler(file: Any, map_location: Any) -> Any:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            # torch.load would hand it to the TorchScript loader, past any unpickler.
            if any(name.endswith('/constants.pkl') for name in archive.namelist()):
                raise pickle.UnpicklingError('the file is a TorchScript program')
    if isinstance(file, io.IOBase):
        file.seek(0)
    restricted = SimpleNamespace(
        __name__='restricted',
        Unpickler=_AllowListUnpickler,
        load=lambda stream, **options: _AllowListUnpickler(stream, **options).load(),
    )
    return torch.load(file, map_location, restricted, weights_only=False)


def load(file: Any, map_location: Any = None) -> Any:
    """Load a checkpoint without executing anything in it."""
    try:
        if _TORCH_TAKES_OUR_LIST:
            checkpoint = torch.load(file, map_location, weights_only=True)
        else:
            checkpoint = _load_with_own_unpickler(file, map_location)
    except pickle.UnpicklingError as error:
        raise pickle.UnpicklingError(
            f'{file} was not loaded: it is damaged, or holds objects other than '
            'tensors and plain data, and loading those could run code.'
        ) from error
    if isinstance(checkpoint, dict) and isinstance(checkpoint.get('meta'), dict):
        checkpoint['meta'].pop('config', None)
    return checkpoint


def _load_url(
    url: str,
    model_dir: str | None = None,
    map_location: Any = None,
    progress: bool = True,
) -> Any:
    cache = Path(model_dir or Path(torch.hub.get_dir(), 'checkpoints'))
    file = cache / Path(urlparse(url).path).name
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(file), progress=progress)
    return load(str(file), map_location)


class _TorchWithSafeLoad:
    """``torch`` as mmengine's loaders see it: one seam for all their schemes."""

    load = staticmethod(load)

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


def mend() -> None:
    if _TORCH_TAKES_OUR_LIST:
        named = [(value, name) for name, value in _ALLOWED.items()]
        torch.serialization.add_safe_globals([*named, *_NUMBER_DTYPES])
    vars(mmengine_checkpoint).update(torch=_TorchWithSafeLoad(), load_url=_load_url)
