"""RGB frames together with their optical flow, for two streams trained end to end."""

from typing import Any

import numpy as np
from mmaction.datasets.transforms import Flip, RawFrameDecode
from mmaction.registry import TRANSFORMS


@TRANSFORMS.register_module()
class RGBFlowDecode(RawFrameDecode):
    """Read each sampled frame and the flow from it on, as ``[H, W, 3 + 2 * fields]``.

    The dataset's ``filename_tmpl`` names the RGB frames, and its frame counts are those
    of the flow. Past the last field, that one repeats.

    Args:
        flow_tmpl: Names a flow image from its axis and number.
    """

    def __init__(
        self, flow_tmpl: str = '{}_{:05d}.jpg', fields: int = 10, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.flow_tmpl, self.fields = flow_tmpl, fields

    def transform(self, results: dict) -> dict:
        last = results['start_index'] + results['total_frames'] - 1
        stacks = (np.ravel(results['frame_inds'])[:, None] + range(self.fields)).clip(
            max=last
        )
        as_flow = dict(
            modality='Flow', filename_tmpl=self.flow_tmpl, frame_inds=stacks.ravel()
        )
        flow = super().transform({**results, **as_flow})['imgs']
        results = super().transform(results)
        results['imgs'] = [
            np.concatenate(
                [image, *flow[i * self.fields : (i + 1) * self.fields]], axis=-1
            )
            for i, image in enumerate(results['imgs'])
        ]
        return results


@TRANSFORMS.register_module()
class RGBFlowFlip(Flip):
    """``Flip`` for such frames: mirroring also reverses the flow's x component."""

    def _flip_imgs(self, imgs: list[np.ndarray], modality: str) -> list[np.ndarray]:
        mirrored = [np.array(image[:, ::-1]) for image in imgs]
        for image in mirrored:
            image[..., 3::2] = 255 - image[..., 3::2]
        return mirrored
