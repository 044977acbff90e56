"""Registers the rules with a compiler. Numba and numba-cuda-mlir type calls alike, and lower them differently."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..double_double import dd
from . import FUNCTIONS, accumulators, double_double
from .code import Answer, Misuse, Rule


@dataclass
class Compiler:
    """`types` and `templates` are its modules of those names. `named` holds our types, by their names."""

    types: Any
    templates: Any
    registry: Any  # of typing
    error: type[Exception]
    named: dict[str, Any]
    lower: Callable[..., None]  # takes a function or a method's key, a rule, and classes of argument types

    def apply(self, rule: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        try:
            return rule(*arguments, **named)
        except Misuse as misuse:
            raise self.error(str(misuse)) from None

    def result(self, answer: Answer) -> Any:
        return answer and (self.named.get(answer[0]) or getattr(self.types, answer[0]))


def define(compiler: Compiler, function: Any, rule: Rule) -> None:
    @functools.wraps(rule)
    def typer(*kinds: Any, **named: Any) -> Any:
        return compiler.result(compiler.apply(rule, *kinds, **named))

    members = {"key": function, "generic": lambda _template: typer}
    template = type(f"{function.__name__}_template", (compiler.templates.CallableTemplate,), members)
    compiler.registry.register_global(function, compiler.types.Function(compiler.registry.register(template)))


def template_of(compiler: Compiler, key: Any, rule: Rule) -> type:
    """For calls with no keywords. A method's rule takes its object first."""

    def generic(self: Any, kinds: Any, named: Any) -> Any:
        owner = getattr(self, "this", None)
        result = None if named else compiler.result(compiler.apply(rule, *[owner] * (owner is not None), *kinds))
        return None if result is None else compiler.templates.signature(result, *kinds, recvr=owner)

    compiler.lower(key, rule)
    return type("Template", (compiler.templates.AbstractTemplate,), {"key": key, "generic": generic})


def define_attributes(compiler: Compiler, owner: type, values: dict[str, Any], methods: dict[str, Rule]) -> None:
    templates = {name: template_of(compiler, f"samebits.{name}", rule) for name, rule in methods.items()}

    def resolve(_template: Any, kind: Any, name: str) -> Any:
        return compiler.types.BoundFunction(templates[name], kind) if name in templates else values.get(name)

    members = {f"resolve_{name}": functools.partialmethod(resolve, name=name) for name in (*values, *methods)}
    compiler.registry.register_attr(
        type("Attributes", (compiler.templates.AttributeTemplate,), members | {"key": owner})
    )


def register(compiler: Compiler, dd_class: type) -> None:
    """`dd_class` is the class of the type of the name `dd`, which can be called and also serves as a dtype."""
    types, pair = compiler.types, compiler.named["dd"]
    classes = {"dd": type(pair), "Accumulator": type(compiler.named[accumulators.private_name("compact")])}
    for function, rule, patterns in FUNCTIONS:
        define(compiler, function, rule)
        for pattern in patterns or [()]:
            compiler.lower(function, rule, *(classes.get(name) or getattr(types, name) for name in pattern))
    compiler.registry.register_global(dd, dd_class(template_of(compiler, dd, double_double.construction)))
    define_attributes(compiler, dd_class, {"dtype": types.DType(pair)}, {})
    define_attributes(compiler, classes["dd"], dict.fromkeys(double_double.PARTS, types.float64), double_double.METHODS)
    define_attributes(compiler, classes["Accumulator"], {}, accumulators.METHODS)
