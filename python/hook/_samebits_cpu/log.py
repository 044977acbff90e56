"""Logs the operations of interpreted code, in the second run."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

from . import host
from .host import Kind, Precision, library
from .origins import activity
from .values import ARRAY, NUMBER, SORTS, np, numbers, precision_of

UNNAMED = (Kind.ADD, Kind.SUBTRACT, Kind.MULTIPLY, Kind.DIVIDE)
BUILTIN_PRECISIONS = {float: Precision.DOUBLE, complex: Precision.DOUBLE, int: Precision.INTEGER}

log_one = library.samebits_cpu_operation

# Not zero while a library works on values from the GPU. It may call the user's code with them, without their marks.
pauses = ctypes.c_int(0)


class Pause:
    """Nothing is logged for as long as this object lives."""

    def __init__(self) -> None:
        self.pauses = pauses
        pauses.value += 1

    def __del__(self) -> None:
        self.pauses.value -= 1


def new_site(place: host.Place, kind: Kind, precision: Precision, name: str) -> int:
    description = host.SiteDescription(place, kind, precision, None if kind in UNNAMED else name.encode())
    site: int = library.samebits_cpu_site(ctypes.byref(description))
    return site


def leading(array: Any, shape: tuple[int, ...], count: int) -> Any:
    """The first values of the array, broadcast to the shape, as doubles. None if it is not an operand of that shape."""
    if array is None:
        return None
    if array.shape != shape:
        try:
            array = np.broadcast_to(array, shape)
        except ValueError:
            return None
    return np.ascontiguousarray(array if array.size <= count else array.flat[:count], np.float64)


def log_many(site: int, result: Any, first: Any, second: Any) -> bool:
    count = min(library.samebits_cpu_room(site), result.size)
    columns = [leading(array, result.shape, count) for array in (result, first, second)]
    addresses = (None if column is None else column.ctypes.data for column in columns)
    has_room: bool = library.samebits_cpu_operations(site, count, *addresses)
    return has_room


class Log:
    """The log's sites for one operation in the source: one for each type of result that it gives."""

    __slots__ = ("kind", "logs_integers", "name", "place", "sites")

    def __init__(self, place: host.Place, kind: Kind, name: str, logs_integers: bool = True) -> None:
        self.place, self.kind, self.name, self.logs_integers = place, kind, name, logs_integers
        self.sites: dict[Any, int] = {}  # by a number's type or an array's dtype; 0 once there is no room

    def site_for(self, key: Any) -> int:
        site = self.sites.get(key)
        if site is None:
            precision = BUILTIN_PRECISIONS[key] if key in BUILTIN_PRECISIONS else precision_of(np.dtype(key))
            is_wanted = self.logs_integers or precision != Precision.INTEGER or not isinstance(key, type)
            site = self.sites[key] = new_site(self.place, self.kind, precision, self.name) if is_wanted else 0
        return site

    def add_real(self, result: Any, first: float, second: float) -> None:
        site = self.sites.get(type(result))
        if site is None or type(result) is complex:
            self.add(result, (first, second))
        elif site and not pauses.value:
            activity.progress += 1
            if not log_one(site, result, first, second):
                self.sites[type(result)] = 0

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
        activity.progress += 1
        first = operands[0] if operands else math.nan
        second = operands[1] if len(operands) > 1 else math.nan
        if type(result) in REAL and type(first) in REAL and type(second) in REAL:
            has_room = log_one(site, result, first, second)
        else:
            has_room = self.add_arrays(site, result, operands)
        if not has_room:
            self.sites[key] = 0

    def add_arrays(self, site: int, result: Any, operands: Sequence[Any]) -> bool:
        REAL.update(type(each) for each in (result, *operands) if isinstance(each, np.floating | np.integer))
        arrays = [numbers(each) for each in (result, *operands, None, None)[:3]]
        if not any(array is not None and array.dtype.kind == "c" for array in arrays):
            return log_many(site, *arrays)
        if arrays[0].dtype.kind != "c":
            return log_many(site, arrays[0], None, None)
        parts = (np.stack((array.real, array.imag), -1) if array is not None else None for array in arrays)
        return log_many(site, *parts)


REAL: set[type] = {float, int}  # NumPy's are added as they are met
