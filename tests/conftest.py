import os
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.registry import init_default_scope

if not torch.cuda.is_available():  # Triton reads it when torch first imports it.
    os.environ['TRITON_INTERPRET'] = '1'

from mmvlt.apis.demo.videos import write_videos
from mmvlt.svind import cpu, gpu

SHARED_DATA = Path(__file__).parents[2] / 'shared' / 'data'


@pytest.fixture(autouse=True)
def _seeded():
    init_default_scope('mmaction')
    torch.manual_seed(0)
    np.random.seed(0)


@pytest.fixture
def own_kernels(monkeypatch):
    """Tensors of any size take our kernels."""
    monkeypatch.setattr(cpu, 'FEWEST_VALUES', 1)
    monkeypatch.setattr(gpu, 'FEWEST_VALUES', 1)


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


@pytest.fixture(autouse=True)
def _ordinary_priority():
    """Under root, the SVT-AV1 encoder leaves its caller a real-time thread.

    Later threads would inherit that, and two that spin can starve a third for ever.
    """
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
