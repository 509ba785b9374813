"""The ``prepare`` subcommand."""

import argparse
from pathlib import Path

from ..apis.prepare import READERS, prepare_dataset


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser('prepare', help="write a public dataset's lists")
    add = parser.add_argument
    add('dataset', type=str.lower, choices=list(READERS))
    add('--annotations', type=Path, metavar='DIR', help="the makers' annotation files")
    add('--videos', type=Path, metavar='DIR', help='the videos; they are only read')
    add('-o', '--out', type=Path, metavar='DIR', help='default: data/DATASET')
    add('--split', type=int, choices=(1, 2, 3), default=1, help='of UCF101 or HMDB51')
    add('--short-side', type=int, metavar='PX', help='write small copies to train on')
    add('--drop-bad', action='store_true', help='unlist missing and unreadable videos')
    add('--workers', type=int, metavar='N', help='default: one for each core')
    add(
        '--force', action='store_true', help='replace lists that others wrote or edited'
    )
    parser.set_defaults(run=_prepare)


def _prepare(args: argparse.Namespace) -> None:
    notes = prepare_dataset(
        args.dataset,
        args.annotations,
        args.videos,
        args.out,
        split=args.split,
        short_side=args.short_side,
        drop_bad=args.drop_bad,
        workers=args.workers,
        force=args.force,
    )
    print(*notes, sep='\n')
