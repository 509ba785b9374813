"""``mmvlt convert`` and ``mmvlt check``."""

import argparse
from pathlib import Path
from typing import Any

from ..apis.check import check_config
from ..apis.convert import convert_file
from ..apis.locate import find_config
from ..apis.methods import METHODS
from .options import add_config, frame_range, load_config


def _convert(args: argparse.Namespace) -> None:
    notes = convert_file(
        find_config(args.config),
        args.out,
        frames=args.frames,
        data=args.data,
        size=args.size,
        method=args.method,
        options=args.cfg_options,
        force=args.force,
    )
    print(*notes, f'Wrote {args.out}.', sep='\n')


def add_parser(commands: Any) -> None:
    convert = commands.add_parser('convert', help='write a variable-length config')
    add_config(convert)
    add = convert.add_argument
    add('-o', '--out', type=Path, required=True, metavar='OUT.py')
    add('--frames', type=frame_range, metavar='N-M', help='the range to train on')
    add('--data', type=Path, metavar='DIR', help='class folders or list files')
    add('--size', type=int, metavar='PX', help='the side of a training crop')
    add('--method', help=f'how to train: {", ".join(METHODS)}')
    add('--force', action='store_true', help='replace existing output')
    convert.set_defaults(run=_convert)

    check = commands.add_parser('check', help='show that a model keeps subvideos apart')
    add_config(check)
    check.set_defaults(run=lambda args: print(check_config(load_config(args))))
