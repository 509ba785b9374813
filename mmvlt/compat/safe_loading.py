"""mmengine 0.10.7 either runs the code in a checkpoint or cannot load it.

Its checkpoints hold objects that ``weights_only`` rejects; downloads are unpickled with
no restriction; and ``--resume`` runs ``meta['config']`` as Python.
Unnecessary with an mmengine that saves plain data, always loads with ``weights_only`` and
does not evaluate that entry.
"""

import pickle
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import checkpoint as mmengine_checkpoint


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


def load(file: Any, map_location: Any = None) -> Any:
    """Load a checkpoint without executing anything in it."""
    try:
        checkpoint = torch.load(file, map_location, weights_only=True)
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
    named = [(value, name) for name, value in _ALLOWED.items()]
    torch.serialization.add_safe_globals([*named, *_NUMBER_DTYPES])
    vars(mmengine_checkpoint).update(torch=_TorchWithSafeLoad(), load_url=_load_url)
