"""Sorts the program's values by type, and reads its numbers, without running any of its code."""

import sys
import zlib
from typing import TYPE_CHECKING, Any

from .host import Precision


class LateNumPy:
    """Only the program may import NumPy, since it may first set the variables that NumPy reads as it starts."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(sys.modules["numpy"], name)
        setattr(self, name, found)
        return found


if TYPE_CHECKING:
    import numpy as np
else:
    np = LateNumPy()

__all__ = ["np"]

NUMBER, ARRAY, DEVICE_ARRAY, SEQUENCE, OTHER = range(5)
SORT_OF_BASE = {
    ("builtins", "list"): SEQUENCE,
    ("builtins", "tuple"): SEQUENCE,
    ("numpy", "number"): NUMBER,
    ("numpy", "ndarray"): ARRAY,
}
HOST_BUFFERS = ("NoneType", "bytes", "bytearray", "mmap", "_MemInfo")  # the last is of Numba's CPU target
LONGEST_SAMPLE = 256

REAL: set[type] = {float, int}  # NumPy's real scalars are added as they are met


class Sorts(dict[type, int]):
    def __missing__(self, kind: type) -> int:
        if kind is int or kind is float or kind is complex:  # and not their subclasses, which are flags and codes
            self[kind] = NUMBER
            return NUMBER
        bases = (SORT_OF_BASE.get((str(base.__module__), base.__name__)) for base in kind.__mro__)
        sort = next((each for each in bases if each is not None), OTHER)
        if sort == OTHER and any("__cuda_array_interface__" in vars(base) for base in kind.__mro__):
            sort = OTHER if str(kind.__module__).startswith("torch") else DEVICE_ARRAY  # a tensor may be on the host
        if sort == NUMBER and kind.__module__ == "numpy" and issubclass(kind, np.floating | np.integer):
            REAL.add(kind)
        self[kind] = sort
        return sort


SORTS = Sorts()


def plain(array: Any) -> Any:
    """A view that has none of a subclass's behaviour."""
    return array if type(array) is np.ndarray else np.ndarray.view(array, np.ndarray)


def owner(array: Any) -> Any:
    """The array whose memory this one views."""
    while SORTS[type(array.base)] == ARRAY:
        array = array.base
    return array


def is_shared(array: Any) -> bool:
    """Whether it may be pinned, mapped or managed memory."""
    return type(owner(array).base).__name__ not in HOST_BUFFERS


def extent(array: Any) -> tuple[int, int]:
    """How far the lowest element lies before the first, and how many bytes all of them span."""
    reaches = [(length - 1) * step for length, step in zip(array.shape, array.strides, strict=True)]
    return -sum(each for each in reaches if each < 0), sum(map(abs, reaches)) + array.itemsize


def contents(array: Any) -> Any:
    """A plain array of the same values. Memory that the device may be using is read through Linux, or else the check
    for races with the device would take our read for the program's."""
    array = plain(array)
    if not array.size or not is_shared(array):
        return array
    offset, size = extent(array)
    try:
        with open("/proc/self/mem", "rb", buffering=0) as memory:  # noqa: PTH123 (pathlib is slow to import)
            memory.seek(array.ctypes.data - offset)
            return np.ndarray(array.shape, array.dtype, memory.read(size), offset, array.strides)
    except (OSError, TypeError, ValueError):  # a real card's managed memory, or a short read
        return array


def is_numeric(value: Any) -> bool:
    sort = SORTS[type(value)]
    if sort == SEQUENCE:
        return type(value) in (list, tuple) and bool(value) and all(is_numeric(each) for each in value[:2] + value[-1:])
    return sort == NUMBER or (sort == ARRAY and value.dtype.kind in "biufc")


def numbers(value: Any) -> Any:
    """A number, an array or a list of them as a plain array; None for anything else."""
    if value is None or not is_numeric(value) or "numpy" not in sys.modules:
        return None
    try:
        array = contents(value) if SORTS[type(value)] == ARRAY else np.asarray(value)
    except (ValueError, TypeError):  # a ragged list
        return None
    return array if array.dtype.kind in "biufc" else None


def precision_of(dtype: Any) -> Precision:
    if dtype.kind in "biu":
        return Precision.INTEGER
    size = dtype.itemsize // 2 if dtype.kind == "c" else dtype.itemsize
    return {2: Precision.HALF, 4: Precision.SINGLE}.get(size, Precision.DOUBLE)


def digest(array: Any) -> tuple[int, int]:
    """Identifies an array's values, whatever its shape, layout and type."""
    with np.errstate(all="ignore"):
        single = np.ascontiguousarray(array, np.complex64 if array.dtype.kind == "c" else np.float32)
    return array.size, zlib.crc32(single.data)


def sample_digest(array: Any) -> tuple[int, int]:
    """Like `digest`, from a few of the values."""
    return array.size, digest(array.flat[:: array.size // LONGEST_SAMPLE + 1])[1]
