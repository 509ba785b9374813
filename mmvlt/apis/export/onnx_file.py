"""Write one ONNX file for every batch size and frame count."""

import io
import json
import warnings
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from mmengine import Config
from torch import Tensor, nn

from ...config_tree import type_name
from ...engine.files import write_all
from ...models import FFNRecognizer
from ...svind.counts import working_counts
from ...svind.per_length import condition_on_length, conditionable_norms
from ...svind.retime import built_for
from ..convert.model import frame_shape
from ..methods import known_counts
from ..trained import Trained, load_trained
from .stock_model import (
    ExportError,
    build_stock,
    random_clips,
    require_equal,
    stock_logits,
)

_LOADING_STEPS = ('Init', 'Decode', 'FormatShape', 'PackActionInputs')


class _AnyLength(nn.Module):
    """Stock code, with the input's frame axis in place of each count it was built for."""

    def __init__(self, stock: nn.Module) -> None:
        super().__init__()
        self.stock = stock

    def forward(self, clips: Tensor) -> Tensor:
        return stock_logits(built_for(self.stock, clips.shape[1]), clips)


def _metadata(trained: Trained) -> dict[str, Any]:
    given = trained.cfg['model'].get('data_preprocessor') or {}
    channels, counts = frame_shape(trained.cfg)[0], known_counts(trained.cfg)
    modality = trained.test_set.get('modality', 'RGB')
    steps = trained.test_set['pipeline']
    return dict(
        classes=trained.classes,
        trained_frames=list(counts),
        preprocessing=dict(
            steps=[
                step for step in steps if not type_name(step).endswith(_LOADING_STEPS)
            ],
            channels='BGR' if given.get('to_rgb') else modality,
            mean=given.get('mean') or [0] * channels,
            std=given.get('std') or [1] * channels,
        ),
    )


def export_onnx(
    config: Config | str | PathLike,
    checkpoint: str | PathLike,
    file: str | PathLike,
    *,
    force: bool = False,
) -> dict[int, float]:
    """Write a graph from normalised ``clips`` ``[batch, frames, C, H, W]`` to ``logits``.

    Returns:
        Its error in ONNX Runtime at each count that was checked before it was written.
    """
    if not (find_spec('onnx') and find_spec('onnxruntime')):
        raise ExportError(
            "ONNX export needs: pip install onnx onnxruntime (the extra 'onnx')."
        )
    import onnx
    import onnxruntime

    trained = load_trained(config, checkpoint)
    if isinstance(trained.model, FFNRecognizer):
        raise ExportError(
            'FFN has other weights for each length. Export one with --frames.'
        )
    known = known_counts(trained.cfg)
    beyond = [3, known[0] + known.step, known[-1] + 3 * known.step]
    counts = working_counts(
        trained.model.svind, sorted({known[0], *beyond}), frame_shape(trained.cfg)
    )
    traced = counts[len(counts) // 2]
    stock, graph = build_stock(trained, traced), io.BytesIO()
    if trained.model.length_knots:  # Then the graph folds them, at its input's length.
        condition_on_length(stock.backbone, trained.model.length_knots)
        both = map(conditionable_norms, (stock.backbone, trained.model.backbone))
        for norm, unfolded in zip(*both, strict=True):
            norm.load_state_dict(unfolded.state_dict())
    with warnings.catch_warnings():
        # They are of shapes that may have become constants, which the check below finds.
        warnings.simplefilter('ignore')
        try:
            torch.onnx.export(
                _AnyLength(stock).eval(),
                (random_clips(trained, 2, traced),),
                graph,  # type: ignore[arg-type]
                input_names=['clips'],
                output_names=['logits'],
                dynamic_axes=dict(clips={0: 'batch', 1: 'frames'}, logits={0: 'batch'}),
                opset_version=17,
                dynamo=False,  # The default exporter fixes the frame axis.
            )
        except RuntimeError as error:
            raise ExportError(
                f'Torch cannot export this model: {str(error)[:300]}'
            ) from error
    model = onnx.load_from_string(graph.getvalue())
    onnx.helper.set_model_props(
        model, {k: json.dumps(v) for k, v in _metadata(trained).items()}
    )
    content = model.SerializeToString()

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(content, options, ['CPUExecutionProvider'])
    errors = {}
    for count in counts:
        clips = random_clips(trained, 3 if count == counts[0] else 1, count)
        try:
            (logits,) = session.run(None, {'clips': clips.numpy()})
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ExportError(
                f"This model's code fixes its frame count when traced: "
                f'at {count} frames, {error}'
            ) from error
        errors[count] = require_equal(torch.from_numpy(logits), trained, clips)
    write_all({Path(file): content}, force)
    return errors
