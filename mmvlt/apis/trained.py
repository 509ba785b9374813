"""A trained model, ready to score videos."""

import copy
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from mmengine import Config
from mmengine.registry import init_default_scope
from mmengine.runner import load_checkpoint

from ..config_tree import type_name
from ..datasets.video_lists import read_lines
from ..models import VLTRecognizer
from .convert import convert_config
from .convert.model import OWN_RECOGNIZERS, build_untrained
from .convert.pipelines import datasets_in
from .locate import find_config


class Trained(NamedTuple):
    cfg: dict
    model: VLTRecognizer
    classes: list[str]

    @property
    def test_set(self) -> dict:
        return datasets_in(self.cfg['test_dataloader'])[0]


def load_trained(
    config: Config | str | PathLike, checkpoint: str | PathLike
) -> Trained:
    """Load on the CPU. A stock config is converted first, and nothing is downloaded."""
    if not isinstance(config, Config):
        config = Config.fromfile(find_config(str(config)))
    init_default_scope('mmaction')
    if type_name(config.get('model', {})) not in OWN_RECOGNIZERS:
        config = convert_config(config)
    cfg = copy.deepcopy(config).to_dict()
    if not cfg.get('test_dataloader'):
        raise ValueError('The config has no test_dataloader, whose pipeline is needed.')
    model = build_untrained(cfg['model'])
    meta = load_checkpoint(model, str(checkpoint), 'cpu', logger='silent').get(
        'meta', {}
    )
    trained = Trained(cfg, model.eval(), [])
    return trained._replace(classes=_class_names(trained, meta))


def _class_names(trained: Trained, meta: dict) -> list[str]:
    """The checkpoint's names, which are those it was trained on, or else the config's."""
    dataset, count = trained.test_set, trained.model.cls_head.num_classes
    listed = (
        Path(dataset.get('data_root') or '', dataset.get('ann_file', '')).parent
        / 'classes.txt'
    )
    for names in (
        (meta.get('dataset_meta') or {}).get('classes'),
        (dataset.get('metainfo') or {}).get('classes'),
        listed.is_file() and [n.strip() for n in read_lines(str(listed)) if n.strip()],
    ):
        if names and len(names) == count:
            return [str(name) for name in names]
    return [str(index) for index in range(count)]
