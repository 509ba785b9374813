"""What the study's task allows: a classifier that is told how the discs moved.

python benchmarks/study_ceiling.py

It sees the exact steps between a test's frames, and has all the paths that it can use.
"""

import mmvlt  # isort: skip  (it makes the next imports work)
import numpy as np
import torch
import torch.nn.functional as F
from study_videos import CLASSES, draw_path
from torch import Tensor, nn

COUNTS = (4, 6, 8, 12, 16)
HELD_OUT, TRAINING, STEPS = 20_000, 600_000, 5_000


def motions(paths: list[np.ndarray], count: int) -> Tensor:
    """Each step between the segments' middle frames, and its direction."""
    sample = mmvlt.SampleSubvideos(count, test_mode=True)
    middles = {
        total: sample(dict(total_frames=total, start_index=0))['frame_inds']
        for total in set(map(len, paths))
    }
    seen = np.stack([path[middles[len(path)]] for path in paths])
    steps = torch.from_numpy(seen).float().diff(dim=1)
    return torch.cat([steps / steps.std(), F.normalize(steps, dim=-1)], -1).flatten(1)


def held_out_scores(inputs: Tensor, labels: Tensor) -> np.ndarray:
    network = nn.Sequential(
        *(nn.Linear(inputs.shape[1], 256), nn.GELU()),
        *(nn.Linear(256, 256), nn.GELU()),
        nn.Linear(256, len(CLASSES)),
    )
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, STEPS)
    for batch in torch.randint(HELD_OUT, len(inputs), (STEPS, 512)):
        optimizer.zero_grad()
        F.cross_entropy(network(inputs[batch]), labels[batch]).backward()
        optimizer.step()
        schedule.step()
    return network(inputs[:HELD_OUT]).softmax(-1).detach().numpy()


def main() -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    labels = torch.arange(HELD_OUT + TRAINING) % len(CLASSES)
    paths = [draw_path(CLASSES[label], rng) for label in labels.tolist()]
    each = [held_out_scores(motions(paths, count), labels) for count in COUNTS]
    scores = mmvlt.Scores(np.array(COUNTS), labels[:HELD_OUT].numpy(), np.stack(each))
    for count, hits in zip(COUNTS, scores.hits(), strict=True):
        print(f'{count} frames: {100 * hits.mean():.1f}%')
    cascade = mmvlt.fit_cascade(scores, budget=8)
    print(cascade, cascade.outcome(scores))


if __name__ == '__main__':
    main()
