"""Run one layer packed, and compare its results and derivatives."""

import torch
from reference import DEVICE

from mmvlt.svind import SVIndBackbone, Timeline, pack, unpack


def frames_of(*shape, dtype=torch.float64, device=DEVICE):
    return torch.randn(shape, dtype=dtype, device=device).requires_grad_()


def packed_pass(layer, frames, lengths, volume=False):
    wrapper = SVIndBackbone(layer, format_shape='NCTHW' if volume else 'NCHW')
    return unpack(wrapper.run(pack(frames, Timeline(lengths, frames.device)))[0])


def operations(result):
    """The names of the nodes of its graph."""
    seen, waiting = set(), [result.grad_fn]
    while waiting:
        if (node := waiting.pop()) and node not in seen:
            seen.add(node)
            waiting += [each for each, _ in node.next_functions]
    return [node.name() for node in seen]


def derivatives(result, leaves):
    """It, its gradients, and those of a penalty on them."""
    direction = torch.linspace(-9, 9, result.numel()).sin().view(result.shape)
    loss = (result.square() * direction.to(result)).sum()
    plain = torch.autograd.grad(loss, leaves, retain_graph=True)
    first = torch.autograd.grad(loss, leaves, create_graph=True)
    second = torch.autograd.grad(sum(each.square().sum() for each in first), leaves)
    return result, plain, first, second


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-8, atol=1e-8)
