"""Temporal packing: a batch as one timeline."""

from collections.abc import Sequence

import torch
from mmengine.registry import FUNCTIONS
from torch.utils.data import get_worker_info


@FUNCTIONS.register_module()
def temporal_pack_collate(batch: Sequence[dict | list[dict]]) -> dict:
    """Lay all subvideos of a batch end to end.

    Args:
        batch: Outputs of ``PackActionInputs``, or lists of them from repeated
            augmentation. Each has ``subvideo_lengths``.

    Returns:
        ``inputs`` ``[frames, C, H, W]``, channels-last and of the samples' dtype; the
        ``lengths`` of all subvideos; and ``data_samples``, whose ``subvideo_lengths``
        now list each crop.
    """
    samples = [
        s for item in batch for s in (item if isinstance(item, list) else [item])
    ]
    for sample in samples:
        frames, data_sample = sample['inputs'], sample['data_samples']
        lengths = data_sample.get('subvideo_lengths')
        if lengths is None or frames.ndim != 4 or len(frames) % sum(lengths):
            raise ValueError(
                f'Cannot split a sample of shape {tuple(frames.shape)} into subvideos of '
                f'{lengths} frames. The pipeline needs SampleTwiceFrames or '
                "SampleSubvideos, FormatShape(input_format='NCHW') and "
                "PackActionInputs(algorithm_keys=['subvideo_lengths'])."
            )
        crops = len(frames) // sum(lengths)
        kind = 'metainfo' if 'subvideo_lengths' in data_sample.metainfo else 'data'
        data_sample.set_field(
            list(lengths) * crops, 'subvideo_lengths', field_type=kind
        )

    pixels_last = [sample['inputs'].movedim(1, -1) for sample in samples]
    sizes = {tuple(frames.shape[1:]) for frames in pixels_last}
    if len(sizes) > 1:
        raise ValueError(
            f'The frames of a batch differ in size: {sorted(sizes)}. Crop or resize them.'
        )
    timeline = pixels_last[0].new_empty(0)
    if get_worker_info() is not None:
        # Built in shared memory, which saves a copy on the way out of the worker.
        size = sum(frames.nbytes for frames in pixels_last)
        timeline.set_(torch.UntypedStorage._new_shared(size)).resize_(0)
    torch.cat(pixels_last, out=timeline)
    data_samples = [sample['data_samples'] for sample in samples]
    return dict(
        inputs=timeline.movedim(-1, 1),
        lengths=[n for each in data_samples for n in each.subvideo_lengths],
        data_samples=data_samples,
    )
