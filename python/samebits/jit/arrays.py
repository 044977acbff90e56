"""Whole arrays in @njit: sum and dot, and making and rounding arrays of accumulators."""

from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload, register_jitable

from .. import accumulation, library, totals
from ..library import ELEMENTS, MOST_AXES, float32, float64
from .kinds import Total

sum_axes = types.ExternalFunction("sb_sum_axes", types.int32(types.voidptr, types.voidptr, types.voidptr))
CODES = {types.float32: ELEMENTS[float32], types.float64: ELEMENTS[float64]}


@register_jitable
def view(array: Any, element: int) -> Any:
    """The words of an sb_array."""
    words = np.zeros(2 + 2 * MOST_AXES, np.int64)
    words[0], words[1] = array.ctypes.data, element | array.ndim << 32
    for axis, length in enumerate(array.shape):
        words[2 + axis] = length
    for axis, stride in enumerate(array.strides):
        words[2 + MOST_AXES + axis] = stride
    return words


@register_jitable
def add_up(out: Any, x: Any, y: Any) -> None:
    """Takes results of `view`. The caller must keep their arrays alive."""
    if sum_axes(out.ctypes, x.ctypes, 0) if y is None else sum_axes(out.ctypes, x.ctypes, y.ctypes):
        raise ValueError("samebits could not total these arrays: they are unaligned, or memory ran out")


def totalling(x: Any, y: Any, axis: Any) -> Any:
    if not isinstance(x, types.Array) or x.dtype not in CODES or not 0 < x.ndim <= MOST_AXES:
        raise TypingError(f"x must be an array of float32 or float64 with 1 to {MOST_AXES} axes, not {x}")
    if y is not None and not (isinstance(y, types.Array) and (y.dtype, y.ndim) == (x.dtype, x.ndim)):
        raise TypingError(f"y must be an array with the type and the axes of x, {x}, not {y}")
    is_whole = axis is None or isinstance(axis, types.NoneType | types.Omitted)
    if not is_whole and not isinstance(axis, types.Integer):
        raise TypingError(f"in compiled code, axis must be None or one integer, not {axis}")
    library.function("sb_sum_axes")  # raises where LLVM would abort
    element = CODES[x.dtype]

    def whole(x: Any, y: Any, _axis: Any) -> Any:
        out = np.empty((), x.dtype)
        result = np.zeros(2 + 2 * MOST_AXES, np.int64)
        result[0], result[1] = out.ctypes.data, element
        add_up(result, view(x, element), y)
        return out[()]

    def along(x: Any, y: Any, axis: Any) -> Any:
        if not -x.ndim <= axis < x.ndim:
            raise ValueError("axis is out of bounds for x")
        axis %= x.ndim
        out = np.empty(tuple_setitem(x.shape, axis, 1), x.dtype)
        add_up(view(out, element), view(x, element), y)
        shape = x.shape[1:]
        for earlier in range(axis):
            shape = tuple_setitem(shape, earlier, x.shape[earlier])
        return out.reshape(shape)

    def along_only(x: Any, y: Any, axis: Any) -> Any:
        if axis not in (0, -1):
            raise ValueError("axis is out of bounds for x")
        return compiled_whole(x, y, axis)

    compiled_whole = register_jitable(whole)
    return compiled_whole if is_whole else register_jitable(along if x.ndim > 1 else along_only)


@overload(totals.sum, target="cpu", strict=False)
def sum_in_njit(x: Any, axis: Any = None) -> Any:
    total = totalling(x, None, axis)
    return lambda x, axis=None: total(x, None, axis)


@overload(totals.dot, target="cpu", strict=False)
def dot_in_njit(x: Any, y: Any, axis: Any = None) -> Any:
    total, element = totalling(x, y, axis), CODES[x.dtype]

    def dot(x: Any, y: Any, axis: Any = None) -> Any:
        if x.shape != y.shape:
            raise ValueError("x and y must have the same shape")
        return total(x, view(y, element), axis)

    return dot


@overload(accumulation.accumulators, target="cpu", strict=False, prefer_literal=True)
def accumulators_in_njit(shape: Any, compact: Any = False) -> Any:
    choice = getattr(compact, "literal_value", getattr(compact, "value", compact))
    if not isinstance(choice, bool):
        raise TypingError("compact must be True or False, written out")
    dtype = library.compact_dtype if choice else library.accumulator_dtype
    return lambda shape, compact=False: np.zeros(shape, dtype)


@overload(accumulation.rounded, target="cpu", strict=False)
def rounded_in_njit(totals: Any, dtype: Any = np.float64) -> Any:
    def each(totals: Any, dtype: Any = np.float64) -> Any:
        out = np.empty(totals.shape, dtype)
        for index in np.ndindex(totals.shape):
            out[index] = accumulation.rounded(totals[index], dtype)
        return out

    return each if isinstance(totals, types.Array) and isinstance(totals.dtype, Total) else None
