"""The recognizer that joins the timeline, the backbone and the head."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from mmaction.models import BaseRecognizer
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine.logging import MessageHub, print_log
from torch import Tensor

from ...svind import SVIndBackbone
from ..data_preprocessors.timeline_preprocessor import TimelinePreprocessor
from ..heads.separated_pooling_head import SeparatedPoolingHead
from ..weights.matching import misfits, require_fit
from ..weights.pretrained import init_backbone
from .allocator import keep_freed_memory

SCRATCH_RAMP = (0.5, 0.75)


@MODELS.register_module()
class VLTRecognizer(BaseRecognizer):
    """A recognizer for subvideos of any lengths.

    Args:
        backbone: A stock backbone's config. ``self.backbone`` is that stock module.
        cls_head: A ``SeparatedPoolingHead`` config.
        data_preprocessor: The arguments of ``ActionDataPreprocessor``.
        consistency_ramp: The shares of training between which α rises from 0 to its
            full value. ``None`` keeps it constant. ``'auto'`` ramps only a model that
            starts from scratch, which a constant α would hold at chance.
        frames_per_pass: Testing splits a batch into passes of about this many frames,
            so that its memory does not grow with the counts and views.
    """

    def __init__(
        self,
        backbone: dict,
        cls_head: dict,
        *,
        data_preprocessor: dict | None = None,
        consistency_ramp: Sequence[float] | str | None = 'auto',
        frames_per_pass: int = 128,
        **kwargs: Any,
    ) -> None:
        if consistency_ramp not in ('auto', None) and not (
            isinstance(consistency_ramp, list | tuple)
            and len(consistency_ramp) == 2
            and 0 <= consistency_ramp[0] < consistency_ramp[1] <= 1
        ):
            raise ValueError(
                "consistency_ramp must be 'auto', None or (start, end) with "
                f'0 <= start < end <= 1, not {consistency_ramp!r}.'
            )
        super().__init__(
            backbone,
            cls_head,
            data_preprocessor=TimelinePreprocessor.from_stock(data_preprocessor),
            **kwargs,
        )
        if not isinstance(self.cls_head, SeparatedPoolingHead):
            raise TypeError(
                f'cls_head must be a SeparatedPoolingHead, not {cls_head["type"]}. '
                '`mmvlt convert` rewrites a stock config.'
            )
        self.consistency_ramp = consistency_ramp
        self.frames_per_pass = frames_per_pass
        self._has_trained_weights = False
        # Not a child, which would list each parameter under a second name.
        self.__dict__['svind'] = SVIndBackbone(self.backbone)
        # `frozen_stages` acts in `train()`, and DDP must see it when it wraps the model.
        self.train()

    def init_weights(self) -> None:
        if self.is_init:
            return
        init_backbone(self.backbone)
        self.backbone.is_init = True
        super().init_weights()
        self._has_trained_weights |= bool(
            getattr(self.backbone, 'pretrained', None)
            or 'Pretrained' in str(getattr(self.backbone, 'init_cfg', None))
        )

    def extract_feat(
        self, inputs: Tensor, lengths: Sequence[int] | None = None, **kwargs: Any
    ) -> Any:
        """Features of ``[frames, C, H, W]``; of ``[B, T, C, H, W]`` with no lengths."""
        if lengths is None:
            lengths, inputs = [inputs.shape[1]] * len(inputs), inputs.flatten(0, 1)
        if inputs.device.type == 'cpu':
            keep_freed_memory()
        return self.svind(inputs, lengths)

    def _forward(self, inputs: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return self.cls_head(self.extract_feat(inputs, *args, **kwargs))[0]

    def forward_clips(self, clips: Sequence[Tensor]) -> Tensor:
        """Map normalised clips ``[T_i, C, H, W]`` to logits ``[len(clips), classes]``."""
        if not clips or any(c.ndim != 4 or not c.is_floating_point() for c in clips):
            got = [(tuple(clip.shape), clip.dtype) for clip in clips]
            raise ValueError(f'Expected float clips [T, C, H, W], but got {got}.')
        return self._forward(torch.cat(list(clips)), [len(clip) for clip in clips])

    def loss(  # type: ignore[override]
        self, inputs: Tensor, data_samples: list[ActionDataSample], lengths: list[int]
    ) -> dict[str, Tensor]:
        features = self.extract_feat(inputs, lengths)
        return self.cls_head.loss(features, data_samples, self._consistency_scale())

    def predict(  # type: ignore[override]
        self, inputs: Tensor, data_samples: list[ActionDataSample], lengths: list[int]
    ) -> list[ActionDataSample]:
        """Score each video at each of its frame counts, over all its views.

        Sets ``frame_counts`` and ``frame_scores`` (``[counts, classes]``).
        ``pred_score`` and ``pred_label`` are those of the largest count.
        """
        passes = list(_split_passes(lengths, self.frames_per_pass))
        chunks = inputs.split([sum(each) for each in passes])
        logits = torch.cat(list(map(self._forward, chunks, passes)))
        per_video = logits.split([len(each.subvideo_lengths) for each in data_samples])
        for sample, video_logits in zip(data_samples, per_video, strict=True):
            views: dict[int, list[Tensor]] = {}
            for count, view in zip(sample.subvideo_lengths, video_logits, strict=True):
                views.setdefault(count, []).append(view)
            sample.frame_counts = sorted(views)
            sample.frame_scores = torch.stack(
                [
                    self.cls_head.average_views(torch.stack(views[n]))
                    for n in sorted(views)
                ]
            )
            sample.set_pred_score(sample.frame_scores[-1])
            sample.set_pred_label(sample.pred_score.argmax(-1, keepdim=True))
        return data_samples

    def _consistency_scale(self) -> float:
        hub = MessageHub.get_current_instance()
        if hub.get_info('loop_stage') != 'train':
            return 1.0
        # Checkpoints restore the hub, so a resumed run remembers how it started.
        if hub.get_info('from_scratch') is None:
            hub.update_info('from_scratch', not self._has_trained_weights)
        ramp: Any = self.consistency_ramp
        if ramp == 'auto':
            ramp = SCRATCH_RAMP if hub.get_info('from_scratch') else None
        if ramp is None:
            return 1.0
        progress = hub.get_info('iter') / hub.get_info('max_iters')
        return min(max((progress - ramp[0]) / (ramp[1] - ramp[0]), 0.0), 1.0)

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        """Refuse a checkpoint that would leave random weights in silence."""
        own = self.state_dict(prefix=prefix)

        def part(weights: dict, name: str) -> dict:
            return {k: v for k, v in weights.items() if k.startswith(prefix + name)}

        for name in ('backbone', 'neck'):
            problems = misfits(part(own, name), part(state_dict, name))
            require_fit(problems, f'The checkpoint does not fit the {name}')
        # Only training reads the projector, and stock checkpoints have none.
        for key, value in part(own, 'cls_head.projector.').items():
            state_dict.setdefault(key, value)
        head = part(own, 'cls_head.')
        unfit = {
            key: value
            for key, value in head.items()
            if key not in state_dict or state_dict[key].shape != value.shape
        }
        if unfit and not self.is_init:  # Only a training run initialises the model.
            require_fit(
                misfits(head, part(state_dict, 'cls_head.')),
                f'The checkpoint has no classifier for {self.cls_head.num_classes} classes',
            )
        elif unfit:
            state_dict.update(unfit)
            print_log(
                f'The classifier was reset for {self.cls_head.num_classes} classes.',
                'current',
            )
        self._has_trained_weights = True
        super()._load_from_state_dict(state_dict, prefix, *args)


def _split_passes(lengths: Sequence[int], limit: int) -> Iterator[list[int]]:
    """Runs of whole subvideos with at most ``limit`` frames, or one longer subvideo."""
    run: list[int] = []
    for length in lengths:
        if run and sum(run) + length > limit:
            yield run
            run = []
        run.append(length)
    yield run
