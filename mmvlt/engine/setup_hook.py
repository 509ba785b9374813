"""What is settled between building a run and starting it."""

from mmaction.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner, find_latest_checkpoint


@HOOKS.register_module()
class VLTSetupHook(Hook):
    """Skip the download of backbone weights that a checkpoint is about to replace."""

    def before_run(self, runner: Runner) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        if runner._load_from or (
            runner._resume and find_latest_checkpoint(runner.work_dir)
        ):
            model.backbone.pretrained = None
