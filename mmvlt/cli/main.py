"""Parse the command line and run a subcommand."""

import argparse
import pickle
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from mmengine import Config, DictAction

from ..apis.check import check_config
from ..apis.convert import convert_file
from ..apis.demo import run_demo
from ..apis.launch import run_tool
from ..apis.locate import find_config
from . import prepare

_STOCK_TOOLS = ('train', 'test')


def _frame_range(text: str) -> tuple[int, int]:
    match = re.fullmatch(r'(\d+)-(\d+)', text.strip())
    if match is None:
        raise argparse.ArgumentTypeError(f'expected a range such as 4-16, not {text!r}')
    return int(match[1]), int(match[2])


def _convert(args: argparse.Namespace) -> None:
    notes = convert_file(
        find_config(args.config),
        args.out,
        frames=args.frames,
        data=args.data,
        size=args.size,
        options=args.cfg_options,
        force=args.force,
    )
    print(*notes, f'Wrote {args.out}.', sep='\n')


def _check(args: argparse.Namespace) -> None:
    cfg = Config.fromfile(find_config(args.config))
    cfg.merge_from_dict(args.cfg_options or {})
    print(check_config(cfg))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog='mmvlt', description='One video model for every frame count.'
    )
    commands = parser.add_subparsers(required=True, metavar='COMMAND')

    demo = commands.add_parser('demo', help='compare a fixed-length and a VLT model')
    demo.add_argument('--out', type=Path, default=Path('mmvlt_demo'), metavar='DIR')
    demo.set_defaults(run=lambda args: run_demo(args.out))

    convert = commands.add_parser('convert', help='write a variable-length config')
    add = convert.add_argument
    add('config', help="a file, or the name of a shipped config or of the zoo's")
    add('-o', '--out', type=Path, required=True, metavar='OUT.py')
    add('--frames', type=_frame_range, metavar='N-M', help='the range to train on')
    add('--data', type=Path, metavar='DIR', help='class folders or list files')
    add('--size', type=int, metavar='PX', help='the side of a training crop')
    add('--cfg-options', nargs='+', action=DictAction, help='KEY=VALUE, applied first')
    add('--force', action='store_true', help='replace existing output')
    convert.set_defaults(run=_convert)

    check = commands.add_parser('check', help='show that a model keeps subvideos apart')
    check.add_argument('config', help='a stock or a converted config')
    check.add_argument('--cfg-options', nargs='+', action=DictAction, help='KEY=VALUE')
    check.set_defaults(run=_check)

    prepare.add_parser(commands)
    for tool in _STOCK_TOOLS:
        commands.add_parser(tool, help=f"run MMAction2's tools/{tool}.py")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if arguments and arguments[0] in _STOCK_TOOLS:
            run_tool(arguments[0], arguments[1:])
        else:
            args = _parser().parse_args(arguments)
            args.run(args)
    except (OSError, ValueError, pickle.UnpicklingError) as error:
        if arguments[0] in _STOCK_TOOLS:  # The user's own code may be at fault there.
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(f'mmvlt: {error}')
