from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.registry import init_default_scope

import mmvlt  # noqa: F401
from mmvlt.apis.demo.videos import write_videos

SHARED_DATA = Path(__file__).parents[2] / 'shared' / 'data'


@pytest.fixture(autouse=True)
def _seeded():
    init_default_scope('mmaction')
    torch.manual_seed(0)
    np.random.seed(0)


@pytest.fixture(scope='session')
def videos(tmp_path_factory):
    """Class folders under train/ and val/: 4 classes, 8 and 8 videos."""
    folder = tmp_path_factory.mktemp('videos')
    write_videos(folder, dict(train=2, val=2))
    return folder


@pytest.fixture
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip('no folder of real videos beside the checkout')
    return SHARED_DATA
