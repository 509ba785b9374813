"""Look through the nested dicts and lists of a config."""

from collections.abc import Iterator
from typing import Any


def walk(node: Any) -> Iterator[dict]:
    """Every dict at or below ``node``."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            yield from walk(child)


def type_name(node: dict) -> str:
    """A config's ``type`` as a bare class name, or '' if it has none."""
    kind = node.get('type') or ''
    return kind.removeprefix('mmaction.') if isinstance(kind, str) else kind.__name__


def find_typed(node: Any, *names: str) -> list[dict]:
    """Every config at or below ``node`` whose type is one of ``names``."""
    return [each for each in walk(node) if type_name(each) in names]
