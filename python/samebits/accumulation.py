"""Accumulators: exact totals that terms are added to one at a time, in any order.

All of this also works in @njit and @cuda.jit, except making arrays of them, adding whole arrays, and their bytes.
"""

import ctypes
import operator
from dataclasses import replace
from typing import Any

import numpy as np

from . import library
from .arithmetic import INTEGERS, NUMBERS, exact_double
from .double_double import dd
from .library import KINDS, OUT_OF_RANGE, OVERWRITTEN, accumulator_dtype, compact_dtype, dd_dtype, flat, float32
from .operands import Call, Operand, real_dtype
from .places import HOST, place_of
from .tensors import eager

__all__ = [
    "Accumulator",
    "accumulators",
    "atomic_add",
    "atomic_add_product",
    "atomic_merge",
    "clear",
    "out_of_range",
    "rounded",
]
TERMS = (dd, *NUMBERS)


@eager
def accumulators(shape: Any, compact: bool = False) -> Any:
    """A NumPy array of empty accumulators, of 672 bytes each. A compact one takes 64, and holds about 1e-47 to 3e38."""
    return np.zeros(shape, compact_dtype if compact else accumulator_dtype)


def parts_of(term: Any) -> list[float]:
    """Doubles whose sum is exactly the term."""
    if not isinstance(term, (dd, *INTEGERS)):
        return [exact_double(term)]
    number = dd(term)
    if isinstance(term, INTEGERS) and number != int(term):
        raise ValueError("an integer here has more bits than a samebits.dd holds; round it yourself with float()")
    return [number.hi, number.lo] if number.lo else [number.hi]


def on_total(total: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Calls a function of flat.h on one accumulator, given as a 0-dimensional array."""
    return flat(f"{KINDS[total.dtype]}_{name}", result, ctypes.c_void_p(total.ctypes.data), *arguments)


def element(totals: Any, index: Any) -> Any:
    if place_of(totals) is not HOST or totals.dtype not in KINDS:
        raise TypeError("totals must be a NumPy array from samebits.accumulators; for other arrays, use scatter_add")
    if not HOST.is_writable(totals):
        raise ValueError("totals is read-only or unaligned; pass a copy")
    place: Any = [operator.index(one) for one in (index if isinstance(index, tuple) else [index])]
    if len(place) != totals.ndim:
        raise IndexError(f"totals has {totals.ndim} axes, but the index has {len(place)}")
    return totals[(*place, ...)]


def single(total: Any) -> Any:
    if isinstance(total, Accumulator):
        return total._total
    if not isinstance(total, np.void) or total.dtype not in KINDS:
        raise TypeError(f"expected an Accumulator or an element of samebits.accumulators, not {type(total).__name__}")
    place_of(total.base)  # the element is a view of that array
    return np.array(total)


@eager
def atomic_add(totals: Any, index: Any, value: Any) -> None:
    """totals[index] += value, exactly, from any thread. It takes the place of cuda.atomic.add, but returns nothing."""
    total = element(totals, index)
    for part in parts_of(value):
        on_total(total, "atomic_add", None, part)


@eager
def atomic_add_product(totals: Any, index: Any, x: Any, y: Any) -> None:
    """totals[index] += x * y, with the product not rounded."""
    total, seconds = element(totals, index), parts_of(y)
    for first in parts_of(x):
        for second in seconds:
            on_total(total, "atomic_add_product", None, first, second)


@eager
def atomic_merge(totals: Any, index: Any, other: Any) -> None:
    """Adds an Accumulator, or an element of an array of them, that no thread is still adding to."""
    total, source = element(totals, index), single(other)
    kinds = KINDS[total.dtype], KINDS[source.dtype]
    if kinds == ("compact", "accumulator"):
        raise TypeError("a full accumulator cannot be merged into a compact one")
    name = "atomic_merge_compact" if kinds == ("accumulator", "compact") else "atomic_merge"
    on_total(total, name, None, ctypes.c_void_p(source.ctypes.data))


@eager
def clear(totals: Any, index: Any) -> None:
    """Empties totals[index], as a kernel must for those in shared memory."""
    on_total(element(totals, index), "clear", None)


@eager
def out_of_range(total: Any) -> bool:
    """Whether one accumulator has no value: it was given a term that it cannot hold, or a number was assigned."""
    return bool(on_total(single(total), "out_of_range", ctypes.c_int))


@eager
def rounded(totals: Any, dtype: Any = np.float64, out: Any = None) -> Any:
    """The nearest float64 or float32 to one accumulator, or to each of an array of them on the CPU or a GPU.

    One that is out_of_range raises OverflowError, or gives NaN inside a kernel.
    """
    if isinstance(totals, Accumulator | np.void) and out is None:
        total = single(totals)
        if on_total(total, "out_of_range", ctypes.c_int):
            raise OverflowError(OVERWRITTEN if on_total(total, "is_overwritten", ctypes.c_int) else OUT_OF_RANGE)
        if real_dtype(dtype) == float32:
            return np.float32(on_total(total, "roundf", ctypes.c_float))
        return on_total(total, "round", ctypes.c_double)
    place = place_of(totals)
    if not place or place.layout(totals)[1] not in KINDS:
        hint = "; float() rounds a dd" if getattr(totals, "dtype", None) == dd_dtype else ""
        raise TypeError(f"totals must come from samebits.accumulators{hint}")
    with Call(totals=totals, out=out) as call:
        source = call.take("totals", totals)
        result = call.output(source.shape, real_dtype(dtype), None if dtype is np.float64 else dtype)
        return call.run("round_totals", result, result, source)


@eager
def total_of(**factors: Any) -> Any:
    """The accumulator of an array's elements, or of two arrays' products, wherever they live."""
    with Call(**factors, out=None) as call:
        x, y = [*call.reals(*factors), None][:2]
        # As plain integers, which every library can hold.
        words = call.place.upload(np.zeros(accumulator_dtype.itemsize // 8, np.int64))
        out = Operand("out", words, call.place, *call.place.layout(words))
        call.run("sum_axes", out, replace(out, dtype=accumulator_dtype, shape=(), strides=()), x, y)
        return call.place.download(words).view(accumulator_dtype)[0]


class Accumulator:
    """One exact total. Threads on the CPU may share it; in a kernel, it is the thread's own."""

    def __init__(self, compact: bool = False) -> None:
        self._total = accumulators((), compact)

    def add(self, values: Any) -> None:
        """Adds a number, or all the elements of an array."""
        if isinstance(values, TERMS):
            atomic_add(self._total, (), values)
        else:
            self._add_arrays(values=values)

    def add_product(self, x: Any, y: Any) -> None:
        """Adds x * y without rounding it, for two numbers or for all the elements of two arrays."""
        if isinstance(x, TERMS) and isinstance(y, TERMS):
            atomic_add_product(self._total, (), x, y)
        else:
            self._add_arrays(x=x, y=y)

    def _add_arrays(self, **factors: Any) -> None:
        if self._total.dtype == compact_dtype:
            raise TypeError("a compact Accumulator takes one number at a time; use a full one for arrays")
        self.merge(total_of(**factors))

    def merge(self, other: Any) -> None:
        """Adds another Accumulator, or an element of an array of them."""
        atomic_merge(self._total, (), other)

    def __float__(self) -> float:
        return float(rounded(self))

    def __repr__(self) -> str:
        return f"<samebits.Accumulator {'out of range' if out_of_range(self) else float(self)}>"

    def to_bytes(self) -> bytes:
        """The stored form, which every release reads, in C and Fortran too. Equal totals give equal bytes."""
        full, stored = Accumulator(), ctypes.create_string_buffer(library.ACCUMULATOR_BYTES)
        full.merge(self)
        library.function("sb_accumulator_save")(ctypes.c_void_p(full._total.ctypes.data), stored)
        return stored.raw

    @classmethod
    def from_bytes(cls, stored: Any) -> "Accumulator":
        """A full accumulator, also if a compact one was stored."""
        made, data = cls(), memoryview(stored).tobytes()
        library.call("sb_accumulator_load", ctypes.c_void_p(made._total.ctypes.data), data, ctypes.c_size_t(len(data)))
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)
