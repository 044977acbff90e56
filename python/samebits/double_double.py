"""Double-double numbers, and NumPy arrays of them."""

import ctypes
import decimal
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from .arithmetic import INTEGERS, NUMBERS, exact_double
from .library import dd_dtype, flat
from .places import check_parts
from .tensors import eager

DIGITS = 32
# For each comparison, the answers of sb_flat_dd_compare that make it true.
COMPARISONS = {"lt": (-1,), "le": (-1, 0), "eq": (0,), "ne": (-1, 1, 2), "ge": (0, 1), "gt": (1,)}


def from_parts(hi: float, lo: float) -> "dd":
    made = object.__new__(dd)
    made._parts = (hi, lo)
    return made


def require_pairs(stored: Any) -> None:
    """NumPy lets a complex number be assigned to an element of a plain array, where it would pass for the two parts."""
    with np.errstate(all="ignore"):
        if (abs(stored.imag) > abs(np.spacing(stored.real))).any():
            raise ValueError("an element is no double-double, but a complex number that was assigned or cast to it")


@eager
def computed(name: str, *arguments: Any) -> "dd":
    result = (ctypes.c_double * 2)()
    flat(name, None, result, *arguments)
    return from_parts(*result)


def nearest(value: Fraction | decimal.Decimal) -> "dd":
    try:
        hi = float(value)
    except OverflowError:
        hi = math.inf if value > 0 else -math.inf
    lo = float(Fraction(value) - Fraction(hi)) if hi and math.isfinite(hi) else 0.0
    return computed("dd_make", hi, lo)


def arithmetic(name: str, is_reflected: bool = False) -> Callable[["dd", Any], "dd"]:
    def operate(self: "dd", other: Any) -> "dd":
        if isinstance(other, (dd, *INTEGERS)):
            first, second = (dd(other), self) if is_reflected else (self, dd(other))
            return computed(f"dd_{name}", *first._parts, *second._parts)
        if not isinstance(other, NUMBERS):
            return NotImplemented  # type: ignore[no-any-return]
        if is_reflected:
            return computed(f"double_{name}_dd", float(other), *self._parts)
        return computed(f"dd_{name}_double", *self._parts, float(other))

    return operate


def comparison(name: str) -> Callable[["dd", Any], bool]:
    def compare(self: "dd", other: Any) -> bool:
        if isinstance(other, Rational | decimal.Decimal):  # which may have more bits than a dd
            return bool(getattr(operator, name)(self._exact(), int(other) if isinstance(other, INTEGERS) else other))
        if not isinstance(other, (dd, *NUMBERS)):
            return NotImplemented  # type: ignore[no-any-return]
        return flat("dd_compare", ctypes.c_int, *self._parts, *dd(other)._parts) in COMPARISONS[name]

    return compare


class dd:
    """A number of about 31 digits, with the same bits in Python, in @njit and in @cuda.jit.

    dd(x) takes a float, an integer, a Fraction, a Decimal, a string or an element of an array. dd(hi, lo) is their sum.
    """

    __slots__ = ("_parts",)
    __array_ufunc__ = None  # NumPy's scalars leave mixed arithmetic to us
    _parts: tuple[float, float]
    dtype = dd_dtype

    def __new__(cls, hi: Any = 0.0, lo: Any = None) -> "dd":
        if lo is not None:
            return computed("dd_make", exact_double(hi), exact_double(lo))
        if isinstance(hi, dd):
            return hi
        if isinstance(hi, np.void) and hi.dtype == dd_dtype:
            require_pairs(hi[0])
            return from_parts(float(hi[0].real), float(hi[0].imag))
        if isinstance(hi, str):
            float(hi)  # for its ValueError
            return nearest(decimal.Decimal(hi))
        if isinstance(hi, INTEGERS):
            return nearest(Fraction(int(hi)))
        if isinstance(hi, Fraction | decimal.Decimal):
            return nearest(hi)
        return from_parts(exact_double(hi), 0.0)

    @staticmethod
    @eager
    def array(values: Any) -> "Array":
        """A new NumPy array of double-doubles, from anything that dd() takes, or from an array or lists of that."""
        check_parts(values)
        if isinstance(values, np.ndarray) and values.dtype in (dd_dtype, np.float32, np.float64):
            made = np.asarray(values).astype(dd_dtype)
            require_pairs(made.view(np.complex128))
            return made.view(Array)
        given = np.array(values, dtype=object)
        parts = np.array([complex(dd(value)) for value in given.flat], np.complex128)
        return parts.reshape(given.shape).astype(dd_dtype).view(Array)

    @property
    def hi(self) -> float:
        """The nearest float."""
        return self._parts[0]

    @property
    def lo(self) -> float:
        """The rest."""
        return self._parts[1]

    __add__, __radd__ = arithmetic("add"), arithmetic("add", True)
    __sub__, __rsub__ = arithmetic("sub"), arithmetic("sub", True)
    __mul__, __rmul__ = arithmetic("mul"), arithmetic("mul", True)
    __truediv__, __rtruediv__ = arithmetic("div"), arithmetic("div", True)
    __lt__, __le__, __ge__, __gt__ = comparison("lt"), comparison("le"), comparison("ge"), comparison("gt")
    __eq__, __ne__ = comparison("eq"), comparison("ne")

    def __pow__(self, exponent: int) -> Any:
        if not isinstance(exponent, INTEGERS):
            return NotImplemented
        if abs(int(exponent)) >> 63:
            raise OverflowError("the exponent of a samebits.dd must be less than 2**63 in size")
        return computed("dd_power", *self._parts, ctypes.c_int64(int(exponent)))

    def __pos__(self) -> "dd":
        return self

    def __neg__(self) -> "dd":
        return computed("dd_neg", *self._parts)

    def __abs__(self) -> "dd":
        return computed("dd_abs", *self._parts)

    def sqrt(self) -> "dd":
        return computed("dd_sqrt", *self._parts)

    def __float__(self) -> float:
        return self.hi

    def __complex__(self) -> complex:
        """The two parts, which is how NumPy stores them."""
        return complex(*self._parts)

    def __bool__(self) -> bool:
        return bool(self.hi)

    def as_integer_ratio(self) -> tuple[int, int]:
        return (Fraction(self.hi) + Fraction(self.lo)).as_integer_ratio()

    def _exact(self) -> Fraction | float:
        return Fraction(*self.as_integer_ratio()) if self.lo else self.hi

    def __hash__(self) -> int:
        return hash(self._exact())

    def __reduce__(self) -> tuple[Any, ...]:
        return dd, self._parts

    def _decimal(self, digits: int) -> decimal.Decimal:
        return decimal.Context(digits).add(*map(decimal.Decimal.from_float, self._parts))

    def __str__(self) -> str:
        return f"{self._decimal(DIGITS):g}" if self.hi and math.isfinite(self.hi) else str(self.hi)

    def __repr__(self) -> str:
        return f"dd('{self}')"

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        return format(self._decimal(decimal.MAX_PREC) if self.hi and math.isfinite(self.hi) else self.hi, spec)


# For NumPy's functions that store values in an array like their first argument: the values' position and name.
STORED_VALUES: dict[Any, tuple[int, str]] = {
    np.copyto: (1, "src"),
    np.full_like: (1, "fill_value"),
    np.insert: (2, "values"),
    np.place: (2, "vals"),
    np.putmask: (2, "values"),
}


class Array(np.ndarray):
    """An array of dd.dtype whose elements come out as dd. Compiled code needs only the dtype.

    What is stored in it goes through dd.array, since NumPy would round it to a float64 first.
    """

    def _stored(self, values: Any) -> Any:
        return np.asarray(dd.array(values)) if self.dtype == dd_dtype else values

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return dd(found) if isinstance(found, np.void) else found

    def __setitem__(self, index: Any, values: Any) -> None:
        super().__setitem__(index, self._stored(values))

    def fill(self, value: Any) -> None:
        self[...] = value

    def put(self, indices: Any, values: Any, mode: Any = "raise") -> None:
        super().put(indices, self._stored(values), mode)

    def __array_function__(self, function: Any, kinds: Any, arguments: Any, named: Any) -> Any:
        if function in STORED_VALUES and arguments and arguments[0] is self and "dtype" not in named:
            position, name = STORED_VALUES[function]
            arguments = [self._stored(one) if place == position else one for place, one in enumerate(arguments)]
            named = {key: self._stored(one) if key == name else one for key, one in named.items()}
        return super().__array_function__(function, kinds, tuple(arguments), named)

    def __str__(self) -> str:
        if self.dtype != dd_dtype:
            return str(np.asarray(self))
        parts = np.asarray(self).view(np.complex128)
        formats: Any = {"all": lambda both: f"'{from_parts(both.real, both.imag)}'"}
        return np.array2string(parts, separator=", ", formatter=formats)

    def __repr__(self) -> str:
        return f"dd.array({self})" if self.dtype == dd_dtype else repr(np.asarray(self))
