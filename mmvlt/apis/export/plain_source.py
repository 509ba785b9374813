"""One of our backbones as a Python file that needs only MMAction2."""

import ast
import inspect
import sys
from collections.abc import Callable

from torch import nn

_OWN = __name__.partition('.')[0] + '.'


def is_ours(thing: Callable) -> bool:
    return thing.__module__.startswith(_OWN)


def _is_rule(node: ast.stmt) -> bool:
    decorators = getattr(node, 'decorator_list', [])
    return any(ast.unparse(each).startswith('register_rule') for each in decorators)


def plain_source(backbone: nn.Module, registered_as: str) -> str:
    """Its modules' source, less their rules and their loading of ImageNet weights."""
    classes = [cls for cls in reversed(type(backbone).__mro__) if is_ours(cls)]
    body: list[ast.stmt] = []
    borrowed: dict[str, object] = {}
    for module in dict.fromkeys(sys.modules[cls.__module__] for cls in classes):
        borrowed |= vars(module)
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.ClassDef):
                node.decorator_list = []
                node.body = [
                    n for n in node.body if getattr(n, 'name', '') != 'init_weights'
                ]
            imports_ours = isinstance(node, ast.ImportFrom) and node.level
            if not (imports_ours or _is_rule(node)):
                body.append(node)
    nodes = ast.walk(ast.Module(body, []))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    for name in sorted(used - {getattr(node, 'name', '') for node in body}):
        if inspect.isfunction(helper := borrowed.get(name)) and is_ours(helper):
            body += ast.parse(inspect.getsource(helper)).body
    return (
        # MMAction2 alone needs a Python before 3.14, which evaluates annotations at once.
        f'from __future__ import annotations\n{ast.unparse(ast.Module(body, []))}\n\n'
        f'MODELS.register_module({registered_as!r}, True, {type(backbone).__name__})\n'
    )
