"""Convert the model's config."""

from ...config_tree import type_name
from ...models.heads.separated_pooling_head import PAPER_CONSISTENCY


def convert_model(model: dict, notes: list[str]) -> None:
    if type_name(model) == 'VLTRecognizer':
        return
    backbone, head = model['backbone'], model['cls_head']
    if (
        type_name(backbone) not in ('ResNetTSM', 'ResNetTPConv')
        or backbone.get('non_local_cfg')
        or backbone.get('temporal_pool')
        or model.get('neck')
    ):
        raise ValueError('Only plain TSM and TP-Conv ResNets can be converted.')
    model['type'] = 'VLTRecognizer'
    model['cls_head'] = {
        'type': 'SeparatedPoolingHead',
        'base': type_name(head),
        **{key: value for key, value in head.items() if key != 'type'},
        'loss_consistency': dict(PAPER_CONSISTENCY),
    }
    if (model.pop('test_cfg', None) or {}).get('max_testing_views'):
        notes.append('max_testing_views gives way to model.frames_per_pass.')
