"""The one table of rules."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from torch import nn

Rule = Callable[..., Any]

_RULES: dict[Any, Rule] = {}


def register_rule[R: Rule](*targets: Any) -> Callable[[R], R]:
    """Register how a module class or a torch function treats packed frames.

    A module's rule, ``rule(module, x, ...)``, runs in place of its ``forward`` when
    ``x`` is a ``PackedTensor``. A subclass takes its nearest parent's rule unless it
    has its own ``forward``. A class that cannot be imported is given by its
    ``__qualname__``. Register it before the model is built.

    A function's rule has the function's signature, runs when the first argument is
    packed, and returns ``NotImplemented`` for calls that mix no frames.
    """

    def register(rule: R) -> R:
        _RULES.update(dict.fromkeys(targets, rule))
        return rule

    return register


def otherwise(function: Any) -> tuple:
    """The target of a rule for the calls that the function's own rule passes over."""
    return otherwise, function


def function_rules(function: Any) -> Iterator[Rule]:
    return filter(None, map(_RULES.get, (function, otherwise(function))))


def module_rule(module: nn.Module) -> Rule | None:
    for cls in type(module).__mro__:
        rule = _RULES.get(cls) or _RULES.get(cls.__qualname__)
        if rule or 'forward' in vars(cls):
            return rule
    return None


@contextmanager
def watching_rules(report: Callable[[Rule], None]) -> Iterator[None]:
    """Call ``report`` with each rule that has acted."""

    def watched(rule: Rule) -> Rule:
        @wraps(rule)
        def run(*args: Any, **kwargs: Any) -> Any:
            result = rule(*args, **kwargs)
            if result is not NotImplemented:
                report(rule)
            return result

        return run

    rules = dict(_RULES)
    _RULES.update({target: watched(rule) for target, rule in rules.items()})
    try:
        yield
    finally:
        _RULES.update(rules)
