"""The guarantee's right-hand sides, made of stock networks and nothing of mmvlt's."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch.nn.modules.batchnorm import _BatchNorm

DEVICE = 'cuda' if torch.cuda.is_available() else 'cpu'


def stock_logits(model, clips):
    """Logits of a stock recognizer on ``[N, T, C, H, W]``."""
    if type(model).__name__ == 'Recognizer3D':
        clips = clips.transpose(1, 2).unsqueeze(1).contiguous()
    return model(clips, mode='tensor', stage='head')


def stretched(table, steps, wanted):
    """A position table, interpolated linearly between the middles of its time steps."""
    places = (np.arange(wanted) + 0.5) * steps / wanted - 0.5
    shares = [np.interp(places, np.arange(steps), row) for row in np.eye(steps)]
    rows = table.new_tensor(np.array(shares)).T @ table.reshape(steps, -1)
    return rows.reshape(1, -1, table.shape[-1])


def share_weights(model, source):
    """Give ``model`` the very parameters and statistics of ``source``."""
    own = model.state_dict()
    for key, tensor in source.state_dict(keep_vars=True).items():
        path, _, name = key.rpartition('.')
        module = model.get_submodule(path)
        if own[key].shape != tensor.shape:
            grid = np.prod(getattr(module, 'grid_size', 1))
            tensor = stretched(
                tensor, tensor.shape[1] // grid, own[key].shape[1] // grid
            )
            delattr(module, name)
        setattr(module, name, tensor)
    return model


def lockstep(models, clips):
    """Run each clip in its own network and thread. They meet only in batch norm."""
    barrier = threading.Barrier(len(models), timeout=60)
    inputs, outputs = [None] * len(models), []

    def meet(rank, norm):
        def forward(x):
            inputs[rank] = x
            barrier.wait()
            if rank == 0:
                # Every position of every clip as one batch of [1, C, positions, ...].
                flat = [each.transpose(0, 1).flatten(1) for each in inputs]
                joined = torch.cat(flat, 1)
                shape = (1, len(joined), -1) + (1,) * (x.ndim - 3)
                normed = type(norm).forward(norm, joined.reshape(shape))
                parts = normed.reshape(joined.shape).split(
                    [f.shape[1] for f in flat], 1
                )
                outputs[:] = [
                    part.reshape(each.transpose(0, 1).shape)
                    .transpose(0, 1)
                    .clone(memory_format=torch.contiguous_format)
                    for part, each in zip(parts, inputs, strict=True)
                ]
            barrier.wait()
            return outputs[rank]

        return forward

    def run(model, clip):
        try:
            return stock_logits(model, clip[None])
        except Exception:
            barrier.abort()
            raise

    for rank, model in enumerate(models):
        for norm in model.modules():
            if isinstance(norm, _BatchNorm) and norm.training:
                norm.forward = meet(rank, norm)
    with ThreadPoolExecutor(len(models)) as pool:
        return torch.cat(list(pool.map(run, models, clips)))


def relative_error(actual, expected):
    return float((actual - expected).detach().norm() / expected.detach().norm())


def guarantee_errors(packed, build_stock, lengths, way, side=32, channels=3):
    """Relative errors of a packed pass against stock, in one of the three ways.

    ``build_stock(length)`` builds the stock recognizer for that length, or with
    ``None`` for its own.
    """
    packed.to(DEVICE, torch.float64).train(way != 'eval')
    weights = {k: v for k, v in packed.state_dict().items() if 'projector' not in k}
    first = build_stock(None).double().to(DEVICE)
    first.train()  # Which is when stock code freezes layers.
    first.load_state_dict(weights)
    built = lengths[:1] if way == 'equal' else lengths
    models = [share_weights(build_stock(n).double().to(DEVICE), first) for n in built]
    for model in models:
        model.train(way != 'eval')

    clips = [
        torch.randn(n, channels, side, side).double().to(DEVICE).requires_grad_()
        for n in lengths
    ]
    twins = [clip.detach().clone().requires_grad_() for clip in clips]
    actual = packed.forward_clips(clips)
    if way == 'eval':
        alone = zip(models, twins, strict=True)
        expected = torch.cat([stock_logits(model, clip[None]) for model, clip in alone])
    elif way == 'equal':
        expected = stock_logits(models[0], torch.stack(twins))
    else:
        expected = lockstep(models, twins)
    direction = torch.randn_like(expected)
    actual.backward(direction)
    expected.backward(direction)

    def joined(tensors):
        return torch.cat([tensor.flatten() for tensor in tensors])

    ours = dict(packed.named_parameters())
    trained = {k: p for k, p in first.named_parameters() if p.grad is not None}
    assert set(trained) == {k for k, p in ours.items() if p.grad is not None}
    errors = dict(
        outputs=relative_error(actual, expected),
        gradients=relative_error(
            joined(ours[k].grad for k in trained),
            joined(p.grad for p in trained.values()),
        ),
        input_gradients=relative_error(
            joined(clip.grad for clip in clips), joined(clip.grad for clip in twins)
        ),
    )
    statistics = {k: v for k, v in first.state_dict().items() if 'running_' in k}
    if statistics:
        errors['statistics'] = relative_error(
            joined(weights[k] for k in statistics), joined(statistics.values())
        )
    return errors
