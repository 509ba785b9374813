"""``Flip(flip_label_map=...)`` uses the label as a dict key, and a list is none.

Unnecessary with an MMAction2 after 1.2.0 that maps each label of a list.
"""

from functools import wraps


def mend() -> None:
    from mmaction.datasets.transforms import Flip

    stock_transform = Flip.transform

    @wraps(stock_transform)
    def transform(self: Flip, results: dict) -> dict:
        labels = results.get('label')
        if self.flip_label_map is None or not isinstance(labels, list):
            return stock_transform(self, results)
        results = stock_transform(self, {**results, 'label': None})
        mirrored = self.flip_label_map if results['flip'] else {}
        results['label'] = [mirrored.get(label, label) for label in labels]
        return results

    Flip.transform = transform
