"""``mmvlt predict``."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from ..apis.predict import Prediction, Predictor
from ..apis.predict.reader import list_videos
from ..evaluation.cascade import fit_cascade
from ..evaluation.scores import Scores
from .options import add_config, load_config


def _frames(args: argparse.Namespace) -> Any:
    if args.adaptive is not None:
        validation = Scores.load(args.adaptive)
        return fit_cascade(validation, budget=args.budget, accuracy=args.accuracy)
    if (args.budget, args.accuracy) != (None, None):
        raise ValueError('--budget and --accuracy need --adaptive RUN.')
    return args.frames


def _record(result: Prediction, top: int) -> dict:
    return {
        'video': result.video,
        'label': result.label,
        'class': result.name,
        'passes': result.passes,
        'top': [{'class': name, 'score': score} for name, score in result.top(top)],
        'scores': result.scores.tolist(),
    }


def _line(result: Prediction, top: int) -> str:
    classes = ', '.join(f'{name} {score:.3f}' for name, score in result.top(top))
    return f'{result.video}: {classes} ({"+".join(map(str, result.passes))} frames)'


def _predict(args: argparse.Namespace) -> None:
    if args.top < 1:
        raise ValueError(f'--top must be 1 or more, not {args.top}.')
    videos, frames = list_videos(args.videos), _frames(args)
    out, records, failures = sys.stdout, [], 0
    console = Console(stderr=True)
    # Lines on a terminal show progress themselves.
    shown = console.is_terminal and (args.json or not out.isatty())
    progress = Progress(
        console=console, transient=True, disable=not shown, redirect_stdout=False
    )
    with redirect_stdout(sys.stderr), progress:  # The libraries log to stdout.
        predictor = Predictor(load_config(args), args.checkpoint, args.device)
        results = progress.track(
            predictor.stream(videos, frames), len(videos), description='Scoring'
        )
        for video, result in zip(videos, results, strict=True):
            if not isinstance(result, Prediction):
                failures += 1
                records.append({'video': video, 'error': str(result)})
                print(result)
            elif args.json:
                records.append(_record(result, args.top))
            else:
                print(_line(result, args.top), file=out, flush=True)
    if args.json:
        print('[' + ',\n '.join(map(json.dumps, records)) + ']')
    if failures:
        sys.exit(f'mmvlt: {failures} of {len(videos)} videos could not be read.')


def add_parser(commands: Any) -> None:
    parser = commands.add_parser('predict', help='classify videos')
    add_config(parser)
    add, count = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add('checkpoint')
    add('videos', nargs='+', metavar='VIDEO', help='files or folders')
    count('--frames', metavar='N', help='a number, a rate such as 4/s, all, or all:CAP')
    count('--adaptive', type=Path, metavar='RUN', help='fit a cascade to this test')
    add(
        '--budget',
        type=float,
        metavar='N',
        help='mean frames per video, with --adaptive',
    )
    add(
        '--accuracy',
        type=float,
        metavar='PERCENT',
        help='top-1 to reach, with --adaptive',
    )
    add('--top', type=int, default=3, metavar='K', help='how many classes to name')
    add('--json', action='store_true', help='print JSON, with all scores')
    add('--device', help='default: a GPU, if there is one')
    parser.set_defaults(run=_predict)
