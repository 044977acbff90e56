"""Boxing and unboxing an Accumulator."""

import ctypes
from typing import Any

from numba.core import cgutils
from numba.extending import NativeValue, box, unbox

from ..accumulation import Accumulator
from ..library import KINDS, compact_dtype
from .calls import call_python
from .kinds import LONG, PRIVATE, Private

Accumulator._numba_type_ = property(lambda total: PRIVATE[KINDS[total._total.dtype]])  # type: ignore[attr-defined]


def words_of(accumulator: Accumulator) -> int:
    return int(accumulator._total.ctypes.data)


def copy_of(address: int, size: int) -> Accumulator:
    made = Accumulator(compact=size == compact_dtype.itemsize)
    ctypes.memmove(words_of(made), address, size)
    return made


@unbox(Private)
def from_python(kind: Any, given: Any, c: Any) -> Any:
    """Borrows the words, which the caller holds until the call returns."""
    address = call_python(c, words_of, given)
    made = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    made.address = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(made._getvalue(), is_error=c.pyapi.c_api_error())


@box(Private)
def to_python(kind: Any, value: Any, c: Any) -> Any:
    address = c.pyapi.long_from_ulonglong(c.builder.ptrtoint(c.builder.extract_value(value, 1), LONG))
    size = c.pyapi.long_from_ulonglong(LONG(kind.size))
    made = call_python(c, copy_of, address, size)
    c.pyapi.decref(address)
    c.pyapi.decref(size)
    c.context.nrt.decref(c.builder, kind, value)
    return made
