"""Operations on single numbers that are rounded once, and never fused."""

import ctypes
from typing import Any

import numpy as np

from .library import flat
from .tensors import eager

INTEGERS = (int, np.integer, np.bool_)
NUMBERS = (float, np.float32, *INTEGERS)
TOO_MANY_BITS = "an integer here has more bits than a float64 holds; round it yourself with float()"


def exact_double(number: Any) -> float:
    if not isinstance(number, NUMBERS):
        raise TypeError(f"expected a float32, a float64 or an integer, not {type(number).__name__}")
    if isinstance(number, INTEGERS) and (abs(int(number)) >> 1023 or float(number) != int(number)):
        raise ValueError(TOO_MANY_BITS)
    return float(number)


def of_numbers(name: str, header: str, *numbers: Any) -> Any:
    """In float32 if every number is one, and otherwise in float64, which is also the rule in compiled code."""
    if all(isinstance(number, np.float32) for number in numbers):
        return np.float32(flat(f"{name}f", ctypes.c_float, *map(ctypes.c_float, numbers), header=header))
    result = flat(name, ctypes.c_double, *map(exact_double, numbers), header=header)
    return np.float64(result) if any(isinstance(number, np.generic) for number in numbers) else result


@eager
def add(a: Any, b: Any) -> Any:
    """a + b for two numbers, which no compiler fuses with a product."""
    return of_numbers("add", "flat.h", a, b)


@eager
def mul(a: Any, b: Any) -> Any:
    """a * b for two numbers, which no compiler fuses with a sum."""
    return of_numbers("mul", "flat.h", a, b)
