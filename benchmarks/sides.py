"""Time several sides in turn, each in a process of its own, as its users run it."""

import json
import multiprocessing
import os
import platform
import re
import resource
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from unittest.mock import patch

import torch

# Otherwise asking for a GPU starts CUDA, and no fork could use it.
os.environ['PYTORCH_NVML_BASED_CUDA_CHECK'] = '1'

# Builds a side's work in its own process. Both it and its arguments must pickle.
Side = tuple[Callable[..., Callable[[], object]], tuple]


def _serve(side: Side, pipe: Connection) -> None:
    work = side[0](*side[1])
    while pipe.recv():
        started = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        pipe.send(time.perf_counter() - started)
    if torch.cuda.is_available():
        pipe.send(torch.cuda.max_memory_allocated() / 2**20)
    else:
        pipe.send(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10)


def interleave(
    sides: dict[str, Side],
    rounds: int,
    warm_up: int = 1,
    start: str = 'fork',
    environments: dict[str, dict[str, str]] | None = None,
) -> dict[str, dict]:
    """Each side's seconds per call, their median, and its process's peak memory.

    To ``start`` by a fork saves the imports, and no thread pool may have started. With
    ``'spawn'``, a peak counts all the libraries, and ``environments`` can preload some.
    """
    context = multiprocessing.get_context(start)
    pipes, seconds = {}, {name: [] for name in sides}
    for name, side in sides.items():
        pipes[name], far = context.Pipe()
        with patch.dict(os.environ, (environments or {}).get(name, {})):
            context.Process(target=_serve, args=(side, far), daemon=True).start()
        far.close()
    for _ in range(warm_up + rounds):
        for name, pipe in pipes.items():
            pipe.send(True)
            seconds[name].append(round(pipe.recv(), 5))
    results = {}
    for name, pipe in pipes.items():
        pipe.send(False)
        timed = seconds[name][warm_up:]
        results[name] = dict(
            median=median(timed), seconds=timed, peak_mb=round(pipe.recv())
        )
    return results


def save(results: dict, file: Path) -> None:
    """Add ``results`` to the file, with the machine that gave them."""
    if torch.cuda.is_available():
        device = torch.cuda.get_device_name()
    else:
        device = re.findall(r'model name\s*: (.*)', Path('/proc/cpuinfo').read_text())[
            0
        ]
    machine = dict(
        device=device,
        threads=torch.get_num_threads(),
        torch=torch.__version__,
        python=platform.python_version(),
    )
    earlier = json.loads(file.read_text()) if file.exists() else {}
    kept = earlier if earlier.get('machine') == machine else {}
    file.write_text(
        json.dumps({**kept, 'machine': machine, **results}, indent=1) + '\n'
    )
