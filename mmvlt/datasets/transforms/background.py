"""Leave only what moves before a fixed camera."""

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform


@TRANSFORMS.register_module()
class SubtractBackground(BaseTransform):
    """Replace each frame by mid-grey plus its difference from its subvideo's mean.

    On a small set from fixed cameras, a model otherwise learns the scenes.

    Required keys: ``imgs`` (uint8), ``subvideo_lengths``. Modified keys: ``imgs``.
    """

    def transform(self, results: dict) -> dict:
        lengths, frames = (
            results['subvideo_lengths'],
            np.array(results['imgs'], np.float32),
        )
        crops = len(frames) // sum(lengths)
        for subvideo in np.split(frames, np.cumsum(list(lengths) * crops)[:-1]):
            subvideo += 128 - subvideo.mean(0)
        results['imgs'] = list(frames.round().clip(0, 255).astype(np.uint8))
        return results
