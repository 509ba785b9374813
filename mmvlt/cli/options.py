"""Arguments that several subcommands take."""

import argparse
import re

from mmengine import Config, DictAction

from ..apis.locate import find_config


def frame_range(text: str) -> tuple[int, int]:
    match = re.fullmatch(r'(\d+)-(\d+)', text.strip())
    if match is None:
        raise argparse.ArgumentTypeError(f'expected a range such as 4-16, not {text!r}')
    return int(match[1]), int(match[2])


def add_config(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('config', help="a file, or the name of a shipped config or of the zoo's")
    add('--cfg-options', nargs='+', action=DictAction, help='KEY=VALUE, applied first')


def load_config(args: argparse.Namespace) -> Config:
    cfg = Config.fromfile(find_config(args.config))
    cfg.merge_from_dict(args.cfg_options or {})
    return cfg
