"""Logs the operations of interpreted code, in the second run."""

import ctypes
import math
import struct
from collections.abc import Sequence
from typing import Any

from . import host
from .host import Kind, Precision, library
from .origins import activity
from .values import ARRAY, NUMBER, REAL, SORTS, np, numbers, precision_of

MOST_RUNS = 1 << 18  # of one operation. The log would take more, but the interpreter is slow.
BATCH_RUNS = 1 << 8  # of any one operation
ARRAY_RUNS = 32  # what one operation on arrays counts as
UNNAMED = (Kind.ADD, Kind.SUBTRACT, Kind.MULTIPLY, Kind.DIVIDE)
BUILTIN_PRECISIONS = {float: Precision.DOUBLE, complex: Precision.DOUBLE, int: Precision.INTEGER}

pack_record = struct.Struct("dddI4x").pack  # an sb_cpu_operation
batch: list[bytes] = []  # scalar operations wait here, since a call through ctypes costs more than all the rest

# Not zero while a library works on values from the GPU. It may call the user's code with them, without their marks.
pauses = ctypes.c_int(0)


class Pause:
    """Nothing is logged for as long as this object lives."""

    def __init__(self) -> None:
        self.pauses = pauses
        pauses.value += 1

    def __del__(self) -> None:
        self.pauses.value -= 1


def flush() -> None:
    """Keeps the log in order, if it is called before anything else writes there."""
    if records := batch[:]:
        del batch[: len(records)]
        library.samebits_cpu_records(len(records), b"".join(records))


def new_site(place: host.Place, kind: Kind, precision: Precision, name: str) -> int:
    description = host.SiteDescription(place, kind, precision, None if kind in UNNAMED else name.encode())
    site: int = library.samebits_cpu_site(ctypes.byref(description))
    return site


def log_many(site: int, result: Any, first: Any, second: Any) -> bool:
    flush()
    count = min(library.samebits_cpu_room(site), result.size)
    table = np.empty((3, count))
    for row, array in zip(table, (result, first, second), strict=True):
        try:
            if array is None:
                row.fill(math.nan)
            elif count == result.size:
                row.reshape(result.shape)[...] = array
            else:
                row[...] = np.broadcast_to(array, result.shape).flat[:count]
        except ValueError:  # it is not an operand of the result's shape
            row.fill(math.nan)
    start, step = table.ctypes.data, table.strides[0]
    has_room: bool = library.samebits_cpu_operations(site, count, start, start + step, start + 2 * step)
    return has_room


class Log:
    """The log's sites for one operation in the source: one for each type of result that it gives."""

    __slots__ = ("kind", "logs_integers", "name", "place", "runs_left", "sites")

    def __init__(self, place: host.Place, kind: Kind, name: str, logs_integers: bool = True) -> None:
        self.place, self.kind, self.name, self.logs_integers = place, kind, name, logs_integers
        self.runs_left = MOST_RUNS
        self.sites: dict[Any, int] = {}  # by a number's type or an array's dtype; 0 once there is no room

    def site_for(self, key: Any) -> int:
        site = self.sites.get(key)
        if site is None:
            precision = BUILTIN_PRECISIONS[key] if key in BUILTIN_PRECISIONS else precision_of(np.dtype(key))
            is_wanted = self.logs_integers or precision != Precision.INTEGER or not isinstance(key, type)
            site = self.sites[key] = new_site(self.place, self.kind, precision, self.name) if is_wanted else 0
        return site

    def add_real(self, result: Any, first: float = math.nan, second: float = math.nan) -> None:
        """A quicker `add`."""
        site = self.sites.get(type(result))
        if site is None or type(result) is complex:
            self.add(result, (first, second))
        elif site and not pauses.value:
            activity.progress += 1
            batch.append(pack_record(result, first, second, site))
            self.runs_left -= 1
            if not self.runs_left % BATCH_RUNS:
                flush()
                if self.runs_left <= 0 or not library.samebits_cpu_room(site):
                    self.close(type(result))

    def add(self, result: Any, operands: Sequence[Any]) -> None:
        if pauses.value:
            return
        key = type(result)
        sort = SORTS[key]
        if sort == ARRAY:
            key = result.dtype
            if key.kind not in "iufc":
                return
        elif sort != NUMBER:
            return
        site = self.sites.get(key)
        if site is None:
            site = self.site_for(key)
        if not site:
            return
        if type(result) in REAL and len(operands) <= 2 and all(type(each) in REAL for each in operands):
            self.add_real(result, *operands)
            return
        activity.progress += 1
        self.runs_left -= ARRAY_RUNS
        if not self.add_arrays(site, result, operands) or self.runs_left <= 0:
            self.close(key)

    def close(self, key: Any) -> None:
        library.samebits_cpu_cut_short(self.sites[key])
        self.sites[key] = 0

    def add_arrays(self, site: int, result: Any, operands: Sequence[Any]) -> bool:
        arrays = [numbers(each) for each in (result, *operands, None, None)[:3]]
        if arrays[0].dtype.kind != "c":
            return log_many(site, *[None if array is None or array.dtype.kind == "c" else array for array in arrays])
        parts = (np.stack((array.real, array.imag), -1) if array is not None else None for array in arrays)
        return log_many(site, *parts)
