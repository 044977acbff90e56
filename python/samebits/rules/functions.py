"""The rules for samebits.math, add and mul."""

from typing import Any

from .. import arithmetic, math
from .code import Answer, Code, Definition, Misuse, is_number, name_of


def of_numbers(name: str, header: str, *kinds: Any) -> Answer:
    if not all(map(is_number, kinds)):
        given = " and ".join(map(str, kinds))
        raise Misuse(f"in compiled code, samebits' {name} takes float32, float64 or integers, not {given}")
    if all(name_of(kind) == "float32" for kind in kinds):
        return "float32", lambda code, *values: code.call(f"{name}f", "float", *values, header=header)

    def write(code: Code, *values: Any) -> Any:
        return code.call(name, "double", *map(code.double, values, kinds), header=header)

    return "float64", write


def of_one(name: str) -> Definition:
    return Definition(getattr(math, name), lambda x: of_numbers(name, "math.h", x))


FUNCTIONS = [
    *(of_one(name) for name in math.__all__ if name not in ("atan2", "pow")),
    Definition(math.atan2, lambda y, x: of_numbers("atan2", "math.h", y, x)),
    Definition(math.pow, lambda x, y: of_numbers("pow", "math.h", x, y)),
    Definition(arithmetic.add, lambda a, b: of_numbers("add", "flat.h", a, b)),
    Definition(arithmetic.mul, lambda a, b: of_numbers("mul", "flat.h", a, b)),
]
