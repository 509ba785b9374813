"""``mmvlt export``."""

import argparse
from pathlib import Path
from typing import Any

from ..apis.export import export_onnx, export_stock
from ..svind.counts import describe_counts
from .options import add_config, load_config


def _export(args: argparse.Namespace) -> None:
    if (args.frames is None) != (args.out is None):
        raise ValueError('-o DIR needs --frames N, and an ONNX file takes any count.')
    cfg = load_config(args)
    if args.onnx is None:
        notes = export_stock(
            cfg, args.checkpoint, args.frames, args.out, force=args.force
        )
        print(*notes, f'Wrote config.py and model.pth in {args.out}.', sep='\n')
        return
    errors = export_onnx(cfg, args.checkpoint, args.onnx, force=args.force)
    print(
        f'Wrote {args.onnx}. In ONNX Runtime at {describe_counts(list(errors))} frames, '
        f'its error is at most {max(errors.values()):.1e}.'
    )


def add_parser(commands: Any) -> None:
    parser = commands.add_parser('export', help='write a model that runs without mmvlt')
    add_config(parser)
    add = parser.add_argument
    target = parser.add_mutually_exclusive_group(required=True).add_argument
    add('checkpoint')
    target(
        '-o', '--out', type=Path, metavar='DIR', help='a stock config and checkpoint'
    )
    target('--onnx', type=Path, metavar='FILE', help='one file for every frame count')
    add('--frames', type=int, metavar='N', help='the frame count of the stock model')
    add('--force', action='store_true', help='replace existing output')
    parser.set_defaults(run=_export)
