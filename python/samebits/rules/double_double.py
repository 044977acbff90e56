"""The rules for samebits.dd."""

import operator
from typing import Any

from ..double_double import COMPARISONS
from .code import FLOATS, INTEGERS, Answer, Code, Definition, Rule, is_number, name_of

ALONE = (("dd",),)
MIXED = (("dd", "dd"), ("dd", "Number"), ("Number", "dd"), ("dd", "Boolean"), ("Boolean", "dd"))
# As sb_flat_dd_holds takes them.
ORDERS = {name: sum(1 << answer + 1 for answer in answers) for name, answers in COMPARISONS.items()}


def is_dd(kind: Any) -> bool:
    return name_of(kind) == "dd"


def is_term(kind: Any) -> bool:
    return is_dd(kind) or is_number(kind)


def are_mixed(a: Any, b: Any) -> bool:
    return (is_dd(a) or is_dd(b)) and is_term(a) and is_term(b)


def converted(code: Code, value: Any, kind: Any) -> Any:
    """Converts any number to a dd, exactly."""
    if is_dd(kind):
        return value
    if name_of(kind) in ("int64", "uint64"):
        return code.computed("dd_from_signed" if kind.signed else "dd_from_unsigned", value)
    return code.pair(code.double(value, kind), 0.0)


def parts(code: Code, value: Any, kind: Any) -> list[Any]:
    return code.parts(converted(code, value, kind))


def construction(*kinds: Any) -> Answer:
    if len(kinds) == 1 and is_term(kinds[0]):
        return "dd", lambda code, value: converted(code, value, kinds[0])
    if len(kinds) == 2 and all(map(is_number, kinds)):
        return "dd", lambda code, *values: code.computed("dd_make", *map(code.double, values, kinds))
    return None if kinds else ("dd", lambda code: code.pair(0.0, 0.0))


def arithmetic(name: str, a: Any, b: Any) -> Answer:
    def write(code: Code, first: Any, second: Any) -> Any:
        if name_of(a) in FLOATS:
            return code.computed(f"double_{name}_dd", code.double(first, a), *code.parts(second))
        if name_of(b) in FLOATS:
            return code.computed(f"dd_{name}_double", *code.parts(first), code.double(second, b))
        return code.computed(f"dd_{name}", *parts(code, first, a), *parts(code, second, b))

    return ("dd", write) if are_mixed(a, b) else None


def comparison(name: str, a: Any, b: Any) -> Answer:
    def write(code: Code, first: Any, second: Any) -> Any:
        return code.truth(code.call("dd_holds", "int", ORDERS[name], *parts(code, first, a), *parts(code, second, b)))

    return ("boolean", write) if are_mixed(a, b) else None


def extreme(name: str, a: Any, b: Any) -> Answer:
    def write(code: Code, first: Any, second: Any) -> Any:
        return code.computed("dd_choose", ORDERS[name], *parts(code, first, a), *parts(code, second, b))

    return ("dd", write) if are_mixed(a, b) else None


def whole_power(base: Any, exponent: Any) -> Answer:
    def write(code: Code, first: Any, second: Any) -> Any:
        return code.computed("dd_power", *code.parts(first), code.cast(second, exponent, "int64"))

    return ("dd", write) if is_dd(base) and name_of(exponent) in INTEGERS else None


def unary(name: str) -> Rule:
    return lambda x: ("dd", lambda code, value: code.computed(f"dd_{name}", *code.parts(value))) if is_dd(x) else None


def truth(x: Any) -> Answer:
    def write(code: Code, value: Any) -> Any:
        return code.truth(code.call("dd_holds", "int", ORDERS["ne"], *code.parts(value), 0.0, 0.0))

    return ("boolean", write) if is_dd(x) else None


def rounding(x: Any) -> Answer:
    return ("float64", lambda code, value: code.parts(value)[0]) if is_dd(x) else None


def binary(function: Any, rule: Rule, name: str) -> Definition:
    return Definition(function, lambda a, b: rule(name, a, b), MIXED)


FUNCTIONS = [
    *(
        binary(getattr(operator, form + symbol), arithmetic, symbol.removeprefix("true"))
        for symbol in ("add", "sub", "mul", "truediv")
        for form in ("", "i")
    ),
    *(binary(getattr(operator, symbol), comparison, symbol) for symbol in COMPARISONS),
    binary(max, extreme, "gt"),
    binary(min, extreme, "lt"),
    *(Definition(function, whole_power, (("dd", "Integer"),)) for function in (operator.pow, operator.ipow)),
    Definition(operator.neg, unary("neg"), ALONE),
    Definition(abs, unary("abs"), ALONE),
    Definition(operator.pos, lambda x: construction(x) if is_dd(x) else None, ALONE),
    Definition(bool, truth, ALONE),
    Definition(float, rounding, ALONE),
]
METHODS = {"sqrt": unary("sqrt")}
PARTS = ("hi", "lo")
