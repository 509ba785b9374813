"""The recognizer that joins the timeline, the backbone and the head."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from mmaction.models import BaseRecognizer
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine.logging import MessageHub
from mmengine.model import BaseModel
from torch import Tensor

from ...datasets.transforms.sampling import frame_counts
from ...svind import SVIndBackbone, Timeline, pack
from ...svind.per_length import condition_on_length, conditionable_norms
from ..data_preprocessors.timeline_preprocessor import TimelinePreprocessor
from ..heads.separated_pooling_head import SeparatedPoolingHead
from ..losses.distillation import distillation
from ..weights.checkpoints import fit_checkpoint
from ..weights.pretrained import init_backbone, names_weights
from .allocator import keep_freed_memory
from .image_backbones import image_features
from .joined import cut_in_proportion

SCRATCH_RAMP = (0.5, 0.75)


@MODELS.register_module()
class VLTRecognizer(BaseRecognizer):
    """A recognizer for subvideos of any lengths.

    Args:
        backbone: A stock backbone's config. ``self.backbone`` is that stock module.
        cls_head: A ``SeparatedPoolingHead`` config.
        data_preprocessor: The arguments of ``ActionDataPreprocessor``. A backbone that
            stock code runs under ``Recognizer3D`` needs ``format_shape='NCTHW'``.
        consistency_ramp: The shares of training between which α rises from 0 to its
            full value. ``None`` keeps it constant. ``'auto'`` ramps only a model that
            starts from scratch, which a constant α would hold at chance. The
            subclasses' distillation follows it too.
        length_knots: Lengths at which each batch norm of the backbone learns a scale and
            shift of its own. Lengths between them interpolate.
        frames_per_pass: Testing splits a batch into passes of about this many frames,
            so that its memory does not grow with the counts and views.
        isolate: ``False`` is the paper's ablation, which gives up the guarantee: in
            training, the backbone takes a video's subvideos for one clip.
        reuse_memory: On a CPU, have the process keep freed memory. That is much faster,
            and raises its peak memory.
    """

    def __init__(
        self,
        backbone: dict,
        cls_head: dict,
        *,
        data_preprocessor: dict | None = None,
        consistency_ramp: Sequence[float] | str | None = 'auto',
        length_knots: Sequence[int] | None = None,
        frames_per_pass: int = 128,
        isolate: bool = True,
        reuse_memory: bool = True,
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
            copy.deepcopy(backbone),  # The stock code empties timm's and torchvision's.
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
        self.length_knots = length_knots and frame_counts(length_knots, 'length_knots')
        if self.length_knots:
            condition_on_length(self.backbone, self.length_knots)
        self.frames_per_pass = frames_per_pass
        self.isolate = isolate
        self.reuse_memory = reuse_memory
        self._has_trained_weights = False
        # timm and torchvision load their weights as they build.
        self._comes_initialised = self.backbone_from in ('timm', 'torchvision')
        self._built_trained = bool(
            backbone.get('pretrained') or backbone.get('weights')
        )
        extract = partial(
            image_features, self.backbone_from, getattr(self, 'feature_shape', None)
        )
        # Not a child, which would list each parameter under a second name.
        self.__dict__['svind'] = SVIndBackbone(
            self.backbone,
            getattr(self, 'neck', None),
            format_shape=self.data_preprocessor.format_shape,
            extract=None if self.backbone_from == 'mmaction2' else extract,
        )
        # `frozen_stages` acts in `train()`, and DDP must see it when it wraps the model.
        self.train()

    def init_weights(self) -> None:
        if self.is_init:
            return
        if self.length_knots:
            # The runner's `sync_bn` may have swapped the layers since.
            conditionable_norms(self.backbone)
        if self._comes_initialised:
            self._has_trained_weights |= self._built_trained
        else:
            self._has_trained_weights |= names_weights(self.backbone)
            init_backbone(self.backbone)
        self.backbone.is_init = True
        BaseModel.init_weights(self)

    def network_for(self, length: int) -> SVIndBackbone:
        """The network that takes subvideos of this length."""
        return self.svind

    def plain_network(self, length: int) -> SVIndBackbone:
        """That network in the stock backbone's own layers."""
        return self.svind

    def extract_feat(
        self, inputs: Tensor, lengths: Sequence[int] | None = None, **kwargs: Any
    ) -> Any:
        """Packed features of a timeline, or with no lengths of a stock batch."""
        return self.svind(*self._as_timeline(inputs, lengths))

    def _as_timeline(
        self, inputs: Tensor, lengths: Sequence[int] | None
    ) -> tuple[Tensor, Sequence[int]]:
        if lengths is not None:
            return inputs, lengths
        if self.svind.format_shape == 'NCTHW':  # [N, views, C, T, H, W]
            inputs = inputs.flatten(0, -5).transpose(1, 2)
        return inputs.flatten(0, 1), [inputs.shape[1]] * len(inputs)

    def _features(
        self, frames: Tensor, lengths: Sequence[int], samples: list | None = None
    ) -> tuple[Any, Tensor, dict]:
        """Run subvideos in order of length, so that equal ones form one batch.

        Returns their features, the index that restores the given order, and with a
        sample for each subvideo the neck's losses.
        """
        network = self.network_for(lengths[0])
        network.check(frames, lengths)
        if self.reuse_memory and frames.device.type == 'cpu':
            keep_freed_memory()
        given = Timeline(lengths, frames.device)
        order = sorted(range(len(given)), key=lengths.__getitem__)
        timeline = Timeline(sorted(lengths), frames.device)
        if timeline.lengths != given.lengths:
            frames = given.select(frames, order)
        features, losses = network.run(
            pack(frames, timeline), samples and [samples[i] for i in order]
        )
        restore = given.index(sorted(range(len(given)), key=order.__getitem__))
        return features, restore, losses

    def logits(self, frames: Tensor, lengths: Sequence[int]) -> Tensor:
        """Map a timeline ``[frames, C, H, W]`` to ``[subvideos, classes]``."""
        features, restore, _ = self._features(frames, lengths)
        return self.cls_head(features).index_select(0, restore)

    # Lengths are Python numbers, on which torch.compile would specialise at each split.
    @torch.compiler.disable
    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return super().forward(*args, **kwargs)

    def _forward(
        self, inputs: Tensor, lengths: Sequence[int] | None = None, **kwargs: Any
    ) -> Tensor:
        return self.logits(*self._as_timeline(inputs, lengths))

    def forward_clips(self, clips: Sequence[Tensor]) -> Tensor:
        """Map normalised clips ``[T_i, C, H, W]`` to logits ``[len(clips), classes]``."""
        if not clips or any(c.ndim != 4 or not c.is_floating_point() for c in clips):
            got = [(tuple(clip.shape), clip.dtype) for clip in clips]
            raise ValueError(f'Expected float clips [T, C, H, W], but got {got}.')
        return self.logits(torch.cat(list(clips)), [len(clip) for clip in clips])

    def loss(  # type: ignore[override]
        self, inputs: Tensor, data_samples: list[ActionDataSample], lengths: list[int]
    ) -> dict[str, Tensor]:
        return self.supervised(inputs, data_samples, lengths)[0]

    def supervised(
        self, frames: Tensor, samples: list[ActionDataSample], lengths: list[int]
    ) -> tuple[dict[str, Tensor], Tensor]:
        """The losses of one pass, and its logits."""
        per_video = len(lengths) // len(samples)
        if self.isolate:
            each = [sample for sample in samples for _ in range(per_video)]
            features, restore, losses = self._features(frames, lengths, each)
        else:
            joined = [
                sum(lengths[i : i + per_video])
                for i in range(0, len(lengths), per_video)
            ]
            self.svind.check(frames, joined)
            clips = pack(frames, Timeline(joined, frames.device))
            features, losses = self.svind.run(clips, samples)
            features = cut_in_proportion(features, lengths)
            restore = torch.arange(len(lengths), device=frames.device)
        logits = self.cls_head(features).index_select(0, restore)
        own = self.cls_head.loss(logits, features, restore, samples, self._ramp())
        return own | losses, logits

    def distilled(
        self, students: Iterable[Tensor], teacher: Tensor
    ) -> dict[str, Tensor]:
        """The loss by which one pass's logits teach those of others."""
        taught = (distillation(student, teacher) for student in students)
        return dict(loss_distill=self._ramp() * sum(taught, teacher.new_zeros(())))

    def predict(  # type: ignore[override]
        self, inputs: Tensor, data_samples: list[ActionDataSample], lengths: list[int]
    ) -> list[ActionDataSample]:
        """Score each video at each of its frame counts, over all its views.

        Sets ``frame_counts`` and ``frame_scores`` (``[counts, classes]``).
        ``pred_score`` and ``pred_label`` are those of the largest count.
        """
        passes = list(_split_passes(lengths, self.frames_per_pass))
        chunks = inputs.split([sum(each) for each in passes])
        logits = torch.cat(list(map(self.logits, chunks, passes, strict=True)))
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

    def _ramp(self) -> float:
        """The share of their weight that the losses between subvideos have now."""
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
        # Only a training run initialises the model.
        fit_checkpoint(state_dict, self.state_dict(prefix=prefix), prefix, self.is_init)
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
