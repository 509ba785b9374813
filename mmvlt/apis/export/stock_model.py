"""A trained model as a stock recognizer for one frame count."""

import copy
import inspect
from typing import Any

import torch
from mmaction.registry import MODELS
from torch import Tensor

from ...svind.counts import require_counts
from ...svind.per_length import is_per_length
from ...svind.retime import built_for
from ..convert.model import LAYOUTS, frame_shape, without_downloads
from ..trained import Trained

TOLERANCE = 1e-4
_COUNT_ARGUMENTS = ('num_segments', 'num_frames', 't_size')


class ExportError(ValueError):
    """The exported model would not equal the trained one."""


def stock_model_cfg(trained: Trained, frames: int) -> dict:
    own, model = without_downloads(trained.cfg['model']), trained.model
    layout = model.svind.format_shape
    head = {
        k: v
        for k, v in own['cls_head'].items()
        if k not in ('base', 'loss_consistency')
    }
    head.update(
        type=type(model.cls_head.stock).__name__,
        average_clips=model.cls_head.stock.average_clips,
    )
    for cfg, module in (own['backbone'], model.backbone), (head, model.cls_head.stock):
        arguments = inspect.signature(type(module).__init__).parameters
        cfg.update({name: frames for name in _COUNT_ARGUMENTS if name in arguments})
    preprocessor = {
        k: v for k, v in (own.get('data_preprocessor') or {}).items() if k != 'blending'
    }
    return dict(
        type=next(name for name in LAYOUTS if LAYOUTS[name] == layout),
        backbone=own['backbone'],
        **({'neck': own['neck']} if own.get('neck') else {}),
        cls_head=head,
        data_preprocessor={
            **preprocessor,
            'type': 'ActionDataPreprocessor',
            'format_shape': layout,
        },
    )


def stock_weights(trained: Trained, frames: int) -> dict[str, Tensor]:
    model = trained.model
    network = built_for(model.plain_network(frames), frames)
    weights = {**network.state_dict(), **model.cls_head.state_dict(prefix='cls_head.')}
    for path, module in network.named_modules():  # Position tables at this length.
        weights |= {
            key: value
            for name, value in vars(module).items()
            if (key := f'{path}.{name}') in weights
        }
    return {
        key: value.detach().clone(memory_format=torch.contiguous_format)
        for key, value in weights.items()
        if not key.startswith('cls_head.projector.') and not is_per_length(key)
    }


def build_stock(trained: Trained, frames: int) -> Any:
    """The stock recognizer with the trained weights, checked against the trained one."""
    require_counts(trained.model.svind, [frames], frame_shape(trained.cfg))
    stock = MODELS.build(copy.deepcopy(stock_model_cfg(trained, frames)))
    stock.load_state_dict(stock_weights(trained, frames))
    stock.eval()
    clips = random_clips(trained, 1, frames)
    with torch.no_grad():
        require_equal(stock_logits(stock, clips), trained, clips)
    return stock


def stock_logits(stock: Any, clips: Tensor) -> Tensor:
    """From ``[batch, frames, C, H, W]``."""
    if stock.data_preprocessor.format_shape == 'NCTHW':
        clips = clips.transpose(1, 2).unsqueeze(1).contiguous()
    return stock(clips, mode='tensor', stage='head')


def random_clips(trained: Trained, batch: int, frames: int) -> Tensor:
    generator = torch.Generator().manual_seed(frames)
    return torch.randn(batch, frames, *frame_shape(trained.cfg), generator=generator)


@torch.no_grad()
def require_equal(logits: Tensor, trained: Trained, clips: Tensor) -> float:
    """Return the largest error of ``logits``, as a share of the largest logit above 1."""
    expected = torch.cat([trained.model.forward_clips([clip]) for clip in clips])
    error = torch.inf
    if logits.shape == expected.shape:
        error = float(
            (logits - expected).abs().max() / expected.abs().max().clamp(min=1)
        )
    if not error < TOLERANCE:
        raise ExportError(
            f'At {clips.shape[1]} frames the export differs from the model by {error:.1e}, '
            'so nothing was written.'
        )
    return error
