"""libsamebits as ctypes sees it: its types, its functions and its errors. Every call releases the GIL."""

import ctypes
import functools
from typing import Any

import numpy as np

from .installation import prefix

float32, float64 = np.dtype(np.float32), np.dtype(np.float64)
# NumPy assigns or casts a number to every field of a record. Any but 0 then sets the booleans, and the library refuses
# to round the total. `flags` is a float, so that no number is too large to get past it.
FLAG_WORD = [("flags", "f4"), *((f"overwritten{byte}", "?") for byte in range(4))]
# NumPy refuses to cast a record of several fields to a number, or to a record with another count of fields.
accumulator_dtype = np.dtype([("accumulator", "i8", 83), *FLAG_WORD], align=True)
compact_dtype = np.dtype([("compact", "i8", 6), ("top", "i8"), *FLAG_WORD], align=True)
# With the parts in one complex field, assigning a number leaves `lo` at 0.
dd_dtype = np.dtype([("double_double", np.complex128)], align=True)

# What C calls each kind of accumulator. Files saved by samebits 0.1 describe the same bytes with two fields.
TOTAL_DTYPES = {"accumulator": accumulator_dtype, "compact": compact_dtype}
KINDS = {
    described: kind
    for kind, dtype in TOTAL_DTYPES.items()
    for described in (dtype, np.dtype([(kind, "i8", dtype.itemsize // 8 - 1), ("flags", "i8")]))
}
# The values of sb_element.
ELEMENTS: dict[np.dtype[Any], int] = {float32: 0, float64: 1, np.dtype(np.int32): 2, np.dtype(np.int64): 3}
ELEMENTS |= {dtype: 4 if kind == "accumulator" else 5 for dtype, kind in KINDS.items()}
MOST_AXES = 16
ACCUMULATOR_BYTES = 554
# In the order of sb_status, from 1.
ERRORS = (TypeError, ValueError, IndexError, ValueError, OverflowError, MemoryError, RuntimeError)
OUT_OF_RANGE = "a compact accumulator was given a term outside its range, about 1e-47 to 3e38; use a full accumulator"
OVERWRITTEN = (
    "an accumulator has no value, because a number other than 0 was assigned or cast to it, or to one merged into it; "
    "start from empty accumulators, and add the number"
)


class View(ctypes.Structure):
    """sb_array."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_int64 * MOST_AXES),
        ("strides", ctypes.c_int64 * MOST_AXES),
    )


@functools.cache
def path() -> str:
    return str(prefix() / "lib/libsamebits.so")


@functools.cache
def function(name: str, result: Any = None) -> Any:
    """Takes ctypes' own values, so that none is converted on the way."""
    try:
        found = ctypes.CDLL(path())[name]
    except OSError as error:
        raise ImportError(f"{error}. Install samebits, or set SAMEBITS to the command of a build.") from None
    found.restype = result
    return found


def call(name: str, *arguments: Any) -> None:
    """For the functions that return an sb_status."""
    if status := function(name, ctypes.c_int)(*arguments):
        raise ERRORS[status - 1](function("sb_last_error", ctypes.c_char_p)().decode())


def c_name(name: str, header: str) -> str:
    return f"sb_flat_{name}" if header == "flat.h" else f"sb_{name}"


def flat(name: str, result: Any, *arguments: Any, header: str = "flat.h") -> Any:
    """Calls a function of flat.h or math.h. A Python float goes as a double."""
    values = (ctypes.c_double(value) if isinstance(value, float) else value for value in arguments)
    return function(c_name(name, header), result)(*values)
