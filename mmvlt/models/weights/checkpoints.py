"""Fit a whole recognizer's checkpoint to the model, or refuse it."""

import torch
from mmengine.logging import print_log
from torch import Tensor

from ...svind.per_length import is_per_length
from .inception import rename_port_checkpoint
from .matching import misfits, require_fit

_CLASSIFIERS = ('cls_head.', 'neck.aux_head.fc.')


def fit_checkpoint(
    given: dict[str, Tensor], own: dict[str, Tensor], prefix: str, fine_tuning: bool
) -> None:
    """Complete ``given`` in place. Nothing is left at random weights in silence."""

    def part(weights: dict[str, Tensor], *names: str) -> dict[str, Tensor]:
        starts = tuple(prefix + name for name in names)
        return {key: value for key, value in weights.items() if key.startswith(starts)}

    rename_port_checkpoint(given, prefix)
    # Stock TPN adds this copy of its classifier once it has validated.
    for key in part(given, 'cls_head.new_cls.'):
        del given[key]
    # Only training reads the projector, and stock checkpoints have none.
    for key, value in part(own, 'cls_head.projector.').items():
        given.setdefault(key, value)
    for key, value in own.items():
        if is_per_length(key):
            given.setdefault(key, torch.zeros_like(value))
    classifier = part(own, *_CLASSIFIERS)
    unfit = {
        key: value
        for key, value in classifier.items()
        if key not in given or given[key].shape != value.shape
    }
    for name in ('backbone', 'neck'):
        problems = misfits(part(own, name), part(given | unfit, name))
        require_fit(problems, f'The checkpoint does not fit the {name}')
    if not unfit:
        return
    classes = len(next(reversed(classifier.values())))
    if not fine_tuning:
        require_fit(
            misfits(classifier, part(given, *_CLASSIFIERS)),
            f'The checkpoint has no classifier for {classes} classes',
        )
    given.update(unfit)
    print_log(f'The classifier was reset for {classes} classes.', 'current')
