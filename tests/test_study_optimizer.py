"""The optimizer of `benchmarks/study.py`."""

import copy
import runpy
from pathlib import Path

import torch

SOURCE = Path(__file__).parents[1] / 'benchmarks' / 'study_optimizer.py'
KernelMuon = runpy.run_path(str(SOURCE))['KernelMuon']
SETTINGS = dict(lr=0.01, weight_decay=0.25)


def descend(optimizer, seeds):
    """Step on each seed's random gradients, and return the parameters as one vector."""
    parameters = optimizer.param_groups[0]['params']
    for seed in seeds:
        for each in parameters:
            torch.manual_seed(seed)
            each.grad = torch.randn(each.numel()).view_as(each)
        optimizer.step()
    return torch.cat([each.flatten() for each in parameters])


def test_a_kernel_moves_as_its_matrix_does_under_torchs_muon():
    ours = KernelMuon([torch.zeros(16, 4, 3, 3)], **SETTINGS)
    # Torch's default iteration stops about a tenth short of the orthogonal factor.
    converging = dict(ns_coefficients=(1.5, -0.5, 0.0), ns_steps=20)
    options = dict(momentum=0.9, adjust_lr_fn='match_rms_adamw', **converging)
    torchs = torch.optim.Muon([torch.zeros(16, 36)], **options, **SETTINGS)
    got, expected = descend(ours, range(20)), descend(torchs, range(20))
    # Torch iterates in bfloat16.
    assert (got - expected).norm() < 0.03 * expected.norm()


def test_a_resumed_optimizer_takes_the_same_steps():
    parameters = [torch.ones(8, 2, 3), torch.ones(5)]
    first = KernelMuon(parameters, **SETTINGS)
    descend(first, range(3))
    resumed = KernelMuon(copy.deepcopy(parameters))
    resumed.load_state_dict(copy.deepcopy(first.state_dict()))
    assert torch.equal(descend(resumed, range(3, 6)), descend(first, range(3, 6)))
