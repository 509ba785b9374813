"""Write a config for people to read and edit.

mmengine's own dump sorts every key and repeats each pipeline, so that editing
``train_pipeline`` in it changes nothing.
"""

import keyword
import math
import textwrap
from collections.abc import Sequence
from typing import Any

# What the runner and the tools read, in sections.
_SECTIONS = (
    ('custom_imports', 'default_scope'),
    ('model', 'data_preprocessor'),
    ('train_dataloader', 'val_dataloader', 'test_dataloader'),
    ('train_cfg', 'val_cfg', 'test_cfg', 'val_evaluator', 'test_evaluator'),
    ('optim_wrapper', 'param_scheduler', 'auto_scale_lr'),
    ('default_hooks', 'custom_hooks', 'env_cfg', 'log_processor', 'log_level'),
    ('visualizer', 'load_from', 'resume', 'randomness', 'work_dir', 'experiment_name'),
    (
        'runner_type',
        'launcher',
        'model_wrapper_cfg',
        'find_unused_parameters',
        'sync_bn',
    ),
    ('activation_checkpointing', 'compile', 'efficient_conv_bn_eval'),
)
RUNNER_KEYS = {key for section in _SECTIONS for key in section}
_VARIABLES = ('metainfo', 'train_pipeline', 'val_pipeline', 'test_pipeline')
_WIDTH = 88


def config_text(cfg: dict, comments: Sequence[str]) -> str:
    header = [
        f'# {_defuse(line)}'
        for comment in comments
        for line in textwrap.wrap(ascii(comment)[1:-1], _WIDTH - 2)
    ]
    blocks = ['\n'.join(header)]
    for section in (*_SECTIONS[:2], _VARIABLES, *_SECTIONS[2:]):
        lines = []
        for key in filter(cfg.__contains__, section):
            names = ('metainfo', key.replace('dataloader', 'pipeline'))
            shared = {n: cfg[n] for n in names if n in cfg and key.endswith('loader')}
            lines.append(_format(cfg[key], shared, 0, f'{key} = '))
        blocks.append('\n'.join(lines))
    return '\n\n'.join(filter(None, blocks)) + '\n'


def _defuse(text: str) -> str:
    """mmengine fills in ``{{ ... }}`` anywhere in a file, even inside strings."""
    return text.replace('{{', r'\x7b\x7b')


def _scalar(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, str | int | float):
        return _defuse(repr(value))
    if isinstance(value, type):  # Configs in Python style name classes directly.
        return repr(value.__name__)
    raise ValueError(f'{value!r} cannot be written into a config file.')


def _format(value: Any, shared: dict, depth: int, lead: str) -> str:
    """``lead`` and the value: on one line if it fits, else an item a line."""
    for name, variable in shared.items():
        if value == variable:
            return lead + name
    if isinstance(value, dict):
        named = all(
            isinstance(k, str) and k.isidentifier() and not keyword.iskeyword(k)
            for k in value
        )
        opening, closing = ('dict(', ')') if named else ('{', '}')
        keys = sorted(value, key=lambda key: key != 'type')
        items = [(f'{k}=' if named else f'{_scalar(k)}: ', value[k]) for k in keys]
    elif isinstance(value, list | tuple):
        opening, closing = ('(', ')') if isinstance(value, tuple) else ('[', ']')
        items = [('', item) for item in value]
    else:
        return lead + _scalar(value)
    parts = [_format(item, shared, depth + 1, label) for label, item in items]
    lone = ',' if isinstance(value, tuple) and len(parts) == 1 else ''
    line = f'{lead}{opening}{", ".join(parts)}{lone}{closing}'
    indent = '    ' * depth
    if '\n' not in line and len(indent + line) < _WIDTH:
        return line
    body = ''.join(f'{indent}    {part},\n' for part in parts)
    return f'{lead}{opening}\n{body}{indent}{closing}'
