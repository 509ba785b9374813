"""What is settled between building a run and its first step."""

from typing import Any

from mmaction.registry import HOOKS, TRANSFORMS
from mmengine.device import get_device
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner, find_latest_checkpoint

from ..config_tree import find_typed
from ..datasets.transforms.sampling import RANGE_SAMPLERS, frame_counts
from ..models import VLTRecognizer
from ..models.weights.pretrained import forget_weights
from ..svind.counts import require_counts


def _model(runner: Runner) -> Any:
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


def _pin_batches(runner: Runner, loader: str) -> None:
    """Not in the config, where it would make torch warn on a machine with no GPU."""
    settings = runner.cfg.get(loader)
    if get_device() == 'cuda' and settings and 'pin_memory' not in settings:
        getattr(runner, loader).pin_memory = True


@HOOKS.register_module()
class VLTSetupHook(Hook):
    """Skip downloads that a checkpoint replaces, and refuse frame counts early.

    For a GPU, loaders also pin their batches, unless their config sets ``pin_memory``.
    """

    def __init__(self) -> None:
        self._counts_checked = False

    def before_run(self, runner: Runner) -> None:
        if runner._load_from or (
            runner._resume and find_latest_checkpoint(runner.work_dir)
        ):
            model = _model(runner)
            forget_weights(model.backbone)
            forget_weights(getattr(model.cls_head, 'stock', model.cls_head))

    def before_train(self, runner: Runner) -> None:
        _pin_batches(runner, 'train_dataloader')

    def before_val(self, runner: Runner) -> None:
        _pin_batches(runner, 'val_dataloader')

    def before_test(self, runner: Runner) -> None:
        _pin_batches(runner, 'test_dataloader')

    def before_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any
    ) -> None:
        """A count that only a later batch or validation asks for is an error now."""
        if self._counts_checked or not isinstance(_model(runner), VLTRecognizer):
            return
        samplers = find_typed(runner.cfg.get('train_dataloader'), *RANGE_SAMPLERS)
        counts = [n for sampler in samplers for n in TRANSFORMS.build(sampler).frames]
        for loop in (runner.cfg.get('val_cfg'), runner.cfg.get('test_cfg')):
            if loop and 'frames' in loop:
                counts += frame_counts(loop['frames'])
        require_counts(_model(runner).svind, counts, data_batch['inputs'].shape[1:])
        self._counts_checked = True
