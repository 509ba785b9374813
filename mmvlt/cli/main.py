"""Parse the command line and run a subcommand."""

import argparse
import pickle
import sys
from collections.abc import Sequence

from ..apis.launch import run_tool
from . import configs, experiments, export, predict, prepare

_STOCK_TOOLS = ('train', 'test')


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog='mmvlt', description='One video model for every frame count.'
    )
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    for group in (experiments, prepare, configs, predict, export):
        group.add_parser(commands)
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
