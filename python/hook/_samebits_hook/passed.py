"""Describes a launch's arguments to the driver, as src/analysis/common/host_data.h declares them."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator, Sequence
from ctypes import POINTER, c_bool, c_char, c_char_p, c_int, c_int32, c_int64, c_uint32, c_uint64
from typing import Any

from .driver import library

MOST_DIMENSIONS = 8
KINDS = {"i": 1, "u": 2, "b": 2, "f": 3, "c": 4}  # from NumPy's to sb_host_kind


class HostType(ctypes.Structure):
    _fields_ = (("kind", c_int), ("size", c_uint32), ("name", c_char * 32))


class PassedArgument(ctypes.Structure):
    _fields_ = (
        ("type", HostType),
        ("parameter", c_uint32),
        ("is_array", c_bool),
        ("bits", c_uint64),
        ("dimensions", c_uint32),
        ("shape", c_int64 * MOST_DIMENSIONS),
        ("strides", c_int64 * MOST_DIMENSIONS),
    )


class Passed(ctypes.Structure):
    _fields_ = (
        ("source", c_char_p),
        ("total", c_int32),
        ("count", c_uint32),
        ("arguments", POINTER(PassedArgument)),
        ("pads_scalars", c_bool),
    )


@functools.cache
def host_type(dtype: Any) -> HostType:
    return HostType(KINDS.get(dtype.kind, 0), dtype.itemsize, dtype.name.encode()[:31])


def scalar(parameter: int, dtype: Any) -> PassedArgument:
    return PassedArgument(host_type(dtype), parameter)


def array(parameter: int, value: Any) -> PassedArgument:
    """One of too many dimensions is described as if it were dense."""
    shape, strides = value.shape, value.strides
    if not 0 < len(shape) <= MOST_DIMENSIONS:
        shape, strides = (value.size,), (value.dtype.itemsize,)
    return PassedArgument(host_type(value.dtype), parameter, True, 0, len(shape), shape, strides)


@contextlib.contextmanager
def passing(arguments: Sequence[PassedArgument], source: bytes | None = None, total: int = -1) -> Iterator[None]:
    """`source` must last as long as the process, since a graph may launch the kernel later."""
    passed = Passed(source, total, len(arguments), (PassedArgument * len(arguments))(*arguments), True)
    library.samebits_set_passed(ctypes.byref(passed))
    try:
        yield
    finally:
        library.samebits_set_passed(None)
