"""The one table of rules, and putting them on a network."""

from collections.abc import Callable
from typing import Any, TypeVar

from torch import nn

Rule = Callable[..., Any]
R = TypeVar('R', bound=Rule)

_RULES: dict[Any, Rule] = {}


def register_rule(*targets: Any) -> Callable[[R], R]:
    """Register how a module class or a torch function treats packed frames.

    A module's rule, ``rule(module, x, ...)``, runs in place of its ``forward`` when
    ``x`` is a ``PackedTensor``. A subclass takes its nearest parent's rule unless it
    has its own ``forward``.

    A function's rule has the function's signature, runs when the first argument is
    packed, and returns ``NotImplemented`` for calls that mix no frames.
    """

    def register(rule: R) -> R:
        _RULES.update(dict.fromkeys(targets, rule))
        return rule

    return register


def function_rule(function: Any) -> Rule | None:
    return _RULES.get(function)


def module_rule(module: nn.Module) -> Rule | None:
    for cls in type(module).__mro__:
        if cls in _RULES or 'forward' in vars(cls):
            return _RULES.get(cls)
    return None
