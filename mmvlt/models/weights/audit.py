"""Check that a stock ``init_weights`` really loaded the file that it read.

Each backbone renames and inflates in its own way, and only logs what it skips. So
matrices are matched by their sums, which renaming, inflating and zero padding keep.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from mmengine.runner import CheckpointLoader
from torch import Tensor, nn

from .matching import require_fit

# Layers above a backbone, and tables that are resampled on the way in.
_NOT_COPIED = re.compile(
    r'(^|\.)(fc|fc8|head|cls_head|classifier|neck|decoder\w*|proj$)\b|pos|mask|token'
)


def _sums(weights: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    return {
        key: (float(value.sum(dtype=torch.float64)), float(value.double().abs().sum()))
        for key, value in weights.items()
        if isinstance(value, Tensor) and value.ndim > 1 and not _NOT_COPIED.search(key)
    }


def _among(sums: tuple[float, float], others: dict[str, tuple[float, float]]) -> bool:
    slack = 1e-6 * sums[1]
    return any(
        abs(sums[0] - signed) <= slack and abs(sums[1] - size) <= slack
        for signed, size in others.values()
    )


@contextmanager
def audited(backbone: nn.Module) -> Iterator[None]:
    """Raise on the way out if a file that was read within did not load whole."""
    files: dict[str, dict] = {}
    load = CheckpointLoader.load_checkpoint

    def noting(source: str, *args: Any, **kwargs: Any) -> Any:
        checkpoint = load(source, *args, **kwargs)
        weights = checkpoint.get('state_dict', checkpoint.get('model', checkpoint))
        files[source] = _sums(weights)
        return checkpoint

    with patch.object(CheckpointLoader, 'load_checkpoint', noting):
        yield
    own = _sums(backbone.state_dict()) if files else {}
    for source, given in files.items():
        loaded = {key for key, sums in own.items() if sums[1] and _among(sums, given)}
        # New kinds of layer start afresh, but not further blocks of a kind that loaded.
        kinds = {re.sub(r'\d+', '', key) for key in loaded}
        problems = [
            *(
                f'{k} has no place in the model'
                for k in given
                if not _among(given[k], own)
            ),
            *(
                f'{key} is missing'
                for key in own
                if re.sub(r'\d+', '', key) in kinds and not _among(own[key], given)
            ),
            *([] if loaded else ['nothing in it matches']),
        ]
        require_fit(problems, f'{source} does not fit the backbone')
