"""``mmvlt demo``, ``compare`` and ``report``."""

import argparse
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process

from ..apis.compare import compare
from ..apis.convert import convert_config
from ..apis.demo import run_demo
from ..apis.methods import METHODS
from ..apis.report import write_report
from ..evaluation.table import format_table
from .options import add_config, frame_range, load_config


def _compare(args: argparse.Namespace) -> None:
    cfg = convert_config(load_config(args), args.frames)
    table = compare(cfg, args.methods, args.out, args.test_frames)
    if is_main_process():
        top1 = {run: row['top1'] for run, row in table.items()}
        print(
            format_table(
                top1, {k: row['delta'] for k, row in table.items() if 'delta' in row}
            )
        )


def _report(args: argparse.Namespace) -> None:
    options = dict(reference=args.reference, fuse=args.fuse, adaptive=args.adaptive)
    print(write_report(args.runs, args.out, **options))
    print(f'Wrote {args.out / "report.md"} and its plots.')


def add_parser(commands: Any) -> None:
    demo = commands.add_parser('demo', help='compare a fixed-length and a VLT model')
    demo.add_argument('--out', type=Path, default=Path('mmvlt_demo'), metavar='DIR')
    demo.set_defaults(run=lambda args: run_demo(args.out))

    parser = commands.add_parser('compare', help='train and test several methods')
    add_config(parser)
    add = parser.add_argument
    add('--out', type=Path, required=True, metavar='DIR', help='run again to resume')
    add('--methods', nargs='+', default=['fixed', 'vlt'], help=', '.join(METHODS))
    add('--frames', type=frame_range, metavar='N-M', help='the range to train on')
    add('--test-frames', type=int, nargs='+', metavar='N', help='the counts to score')
    parser.set_defaults(run=_compare)

    parser = commands.add_parser('report', help='tabulate and plot finished tests')
    add = parser.add_argument
    add('runs', nargs='+', type=Path, metavar='RUN', help='a frames.json or its folder')
    add('-o', '--out', type=Path, default=Path('mmvlt_report'), metavar='DIR')
    add(
        '--reference',
        nargs='+',
        default=(),
        help='fixed-length runs, diving48 or gym99',
    )
    add('--fuse', action='store_true', help="add the fusion of the runs' scores")
    add('--adaptive', type=Path, metavar='RUN', help='fit cascades to this other test')
    parser.set_defaults(run=_report)
