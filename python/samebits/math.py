"""Correctly rounded math functions, which give the same bits on every CPU and GPU.

They take numbers, also in @njit and @cuda.jit, and the arrays that samebits.sum takes. Outside its domain a function
gives NaN, as NumPy's does, but with no warning.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .arithmetic import NUMBERS, of_numbers
from .operands import Call
from .tensors import eager


@eager
def apply(name: str, out: Any, **arguments: Any) -> Any:
    if out is None and all(isinstance(value, NUMBERS) for value in arguments.values()):
        return of_numbers(name, "math.h", *arguments.values())
    with Call(**arguments, out=out) as call:
        inputs = call.reals(*arguments)
        shape = np.broadcast_shapes(*(operand.shape for operand in inputs), getattr(out, "shape", ()))
        x, y = [*(operand.broadcast(shape) for operand in inputs), None][:2]
        result = call.output(shape, inputs[0].dtype)
        return call.run("apply", result, name.encode(), result, x, y, may_be_in_place=True)


def of_one(name: str, meaning: str) -> Callable[..., Any]:
    def function(x: Any, out: Any = None) -> Any:
        return apply(name, out, x=x)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, correctly rounded."
    return function


exp = of_one("exp", "e to the power x")
exp2 = of_one("exp2", "2 to the power x")
expm1 = of_one("expm1", "exp(x) - 1")
log = of_one("log", "The natural logarithm")
log2 = of_one("log2", "The logarithm to base 2")
log10 = of_one("log10", "The logarithm to base 10")
log1p = of_one("log1p", "log(1 + x)")
sin = of_one("sin", "The sine of x radians")
cos = of_one("cos", "The cosine of x radians")
tan = of_one("tan", "The tangent of x radians")
atan = of_one("atan", "The arc tangent in radians")
tanh = of_one("tanh", "The hyperbolic tangent")


def atan2(y: Any, x: Any, out: Any = None) -> Any:
    """The angle of the point (x, y) in radians, correctly rounded."""
    return apply("atan2", out, y=y, x=x)


def pow(x: Any, y: Any, out: Any = None) -> Any:
    """x to the power y, correctly rounded."""
    return apply("pow", out, x=x, y=y)


__all__ = ["atan", "atan2", "cos", "exp", "exp2", "expm1", "log", "log1p", "log2", "log10", "pow", "sin", "tan", "tanh"]
