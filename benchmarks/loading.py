"""CPU time of the training pipeline per sample, against MMAction2's with decord.

    python benchmarks/loading.py FOLDER_OF_VIDEOS [--out benchmarks/results/loading.json]

All pipelines get the same indices, crops and flips, and take turns on each sample.
"""

import argparse
import json
import os
import re
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

import av
import cv2
import numpy as np
from mmaction.datasets import VideoDataset
from mmengine import Config
from mmengine.registry import init_default_scope

from mmvlt import VideoListDataset, count_frames
from mmvlt.apis.prepare.copies import write_copy
from mmvlt.datasets.decoding import video
from mmvlt.models.recognizers.allocator import keep_freed_memory

CONFIG = Path(__file__).parents[1] / 'configs/_base_/diving48.py'
PIPELINES = ('mmvlt', 'decord', 'decord_sorted')
WARM_UP = 2


def sort_indices(results: dict) -> dict:
    return {**results, 'frame_inds': np.sort(results['frame_inds'])}


def dataset(kind: str, path: Path) -> VideoDataset:
    init_default_scope('mmaction')
    cv2.setNumThreads(0)  # As the runner sets it.
    steps = Config.fromfile(CONFIG).train_pipeline
    if kind != 'mmvlt':
        order = [sort_indices] if kind == 'decord_sorted' else []
        opened = [dict(type='DecordInit'), steps[1], *order, dict(type='DecordDecode')]
        steps = [*opened, *steps[3:]]
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder, 'list.txt')
        listed.write_text(f'{path.resolve()}\t0\n')
        build = VideoListDataset if kind == 'mmvlt' else VideoDataset
        return build(str(listed), steps, delimiter='\t')


def sample(kind: str, path: Path, seed: int) -> tuple[float, float]:
    """A sample's CPU milliseconds, and the MB by which it raised resident memory."""
    data, idle_mb = _prepared(kind, path)
    np.random.seed(seed)
    video._remembered_count.cache_clear()  # Every sample meets its file anew.
    start = time.process_time()
    data[0]
    return 1000 * (time.process_time() - start), _status_mb('VmHWM') - idle_mb


@cache
def _prepared(kind: str, path: Path) -> tuple[VideoDataset, float]:
    import decord  # noqa: F401  (its libraries are no cost of a sample)

    data = dataset(kind, path)
    Path('/proc/self/clear_refs').write_text('5')  # Resets the peak.
    return data, _status_mb('VmRSS')


def _status_mb(key: str) -> float:
    status = Path('/proc/self/status').read_text()
    return int(re.search(rf'{key}:\s+(\d+)', status)[1]) / 1024


def measure(path: Path, samples: int) -> dict:
    # A process each, like a loader's worker: in a shared one, the state in which one
    # pipeline leaves the heap changes the next one's time severalfold.
    with ExitStack() as stack:
        workers = {
            kind: stack.enter_context(get_context('fork').Pool(1)) for kind in PIPELINES
        }
        rounds = [
            {
                kind: pool.apply(sample, (kind, path, seed))
                for kind, pool in workers.items()
            }
            for seed in range(samples + WARM_UP)
        ][WARM_UP:]
    times = {kind: [round(each[kind][0], 1) for each in rounds] for kind in PIPELINES}
    peaks = {kind: round(rounds[-1][kind][1]) for kind in PIPELINES}
    means = {kind: round(float(np.mean(times[kind])), 1) for kind in PIPELINES}
    ratios = {kind: round(means[kind] / means['mmvlt'], 2) for kind in PIPELINES[1:]}
    print(
        path.name[:20].ljust(20), 'ms', means, 'ratio', ratios, 'MB', peaks, flush=True
    )
    frames = count_frames(path)
    return dict(frames=frames, mean_ms=means, ratio=ratios, peak_mb=peaks, ms=times)


def measure_all(paths: list[Path], samples: int) -> dict:
    files = {path.name: measure(path, samples) for path in paths}
    means = {
        kind: round(geometric_mean(each['ratio'][kind] for each in files.values()), 2)
        for kind in PIPELINES[1:]
    }
    print('geometric mean', means)
    return dict(geometric_mean=means, files=files)


def repeat(source: Path, target: Path, times: int) -> Path:
    """The source's packets ``times`` over, not encoded again."""
    with av.open(source) as first, av.open(target, 'w') as out:
        stream = out.add_stream_from_template(first.streams.video[0])
        for turn in range(times):
            with av.open(source) as container:
                shift = turn * container.streams.video[0].duration
                for packet in container.demux(video=0):
                    if packet.size:
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        out.mux(packet)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('folder', type=Path, help='videos, at least one an MP4')
    parser.add_argument('--samples', type=int, default=20)
    parser.add_argument('--out', type=Path)
    args = parser.parse_args()
    paths = sorted(args.folder.iterdir())
    # One core, as for a busy loader's worker: decord's thread costs more across two.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    default_allocator = measure_all(paths, args.samples)

    source = next(path for path in paths if path.suffix == '.mp4')
    with tempfile.TemporaryDirectory() as folder:
        length = {}
        for times in 1, 10:
            path = repeat(source, Path(folder, f'{times}x.mp4'), times)
            length[f'{times}x'] = measure(path, args.samples // 2)
        copies = {}
        for path in paths:
            copy = Path(folder, f'copy of {path.stem}.mp4')
            write_copy(path, copy, 256)
            size = round(copy.stat().st_size / path.stat().st_size, 2)
            copies[path.name] = dict(measure(copy, args.samples // 2), size_ratio=size)

    keep_freed_memory()  # For all three pipelines. It cannot be undone, so it is last.
    report = dict(
        cpu=re.search(r'model name\s*: (.*)', Path('/proc/cpuinfo').read_text())[1],
        versions={name: version(name) for name in ('av', 'decord', 'mmaction2')},
        default_allocator=default_allocator,
        keeping_freed_memory=measure_all(paths, args.samples),
        length=dict(source=source.name, **length),
        short_side_256=copies,
    )
    if args.out:
        text = json.dumps(report, indent=1)
        lists_on_a_line = re.sub(r'\[[^]]*]', lambda m: ' '.join(m[0].split()), text)
        args.out.write_text(lists_on_a_line + '\n')


if __name__ == '__main__':
    main()
