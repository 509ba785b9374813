"""``Flip`` negates every second frame of optical flow, and not the x channel of each.

It expects x and y as alternate images, but ``RawFrameDecode`` stacks them as channels.
Only samples with ``subvideo_lengths`` are mended, so stock recipes stay as they are.
Unnecessary with an MMAction2 after 1.2.0 that negates the channel.
"""

from functools import wraps


def mend() -> None:
    from mmaction.datasets.transforms import Flip

    stock_transform = Flip.transform

    @wraps(stock_transform)
    def transform(self: Flip, results: dict) -> dict:
        if not (
            'subvideo_lengths' in results
            and results.get('modality') == 'Flow'
            and results['imgs'][0].ndim == 3
            and self.direction == 'horizontal'
            and not self.lazy
        ):
            return stock_transform(self, results)
        results = stock_transform(self, {**results, 'modality': 'RGB'})
        if results['flip']:
            for flow in results['imgs']:
                flow[..., 0] = 255 - flow[..., 0]
        return {**results, 'modality': 'Flow'}

    Flip.transform = transform
