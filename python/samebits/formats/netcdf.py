"""netCDF files, classic and version 4."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from .members import Member, attributes_of, joined, members_of

PACKING = ("scale_factor", "add_offset", "_Unsigned")
MISSING = ("_FillValue", "missing_value")


def is_cut_short(path: Path) -> bool:
    """The library makes up what a classic file lacks. So this sees whether bytes added to it show in any variable."""

    def last_values(padding: bytes) -> list[bytes]:
        with netCDF4.Dataset(path.name, memory=path.read_bytes() + padding * 65536) as file:
            file.set_auto_maskandscale(False)
            file.set_auto_chartostring(False)
            return [np.asarray(each[(-1,) * each.ndim]).tobytes() for each in file.variables.values() if each.size]

    try:
        return last_values(b"\0") != last_values(b"\1")
    except (OSError, RuntimeError):
        return True


def missing_in(variable: Any, stored: Any) -> Any:
    """The library's own mask also covers values outside valid_range, which are just those that may be wrong."""
    marks = [variable.getncattr(key) for key in MISSING if key in variable.ncattrs()]
    if "_FillValue" not in variable.ncattrs() and stored.itemsize > 1:
        marks.append(netCDF4.default_fillvals[stored.dtype.str[1:]])
    numbers = [np.ravel(mark).astype(stored.dtype) for mark in marks if not isinstance(mark, str)]
    return np.isin(stored, np.concatenate(numbers) if numbers else [])


def read_variable(name: str, variable: Any) -> Iterator[Member]:
    variable.set_auto_maskandscale(False)
    values, notes = np.asarray(variable[...]), []
    if values.dtype.kind in "iuf":
        missing = missing_in(variable, values)
        if packing := [key for key in PACKING if key in variable.ncattrs()]:
            variable.set_auto_scale(True)
            values = np.asarray(variable[...])
            notes.append(f"It is unpacked by its {' and '.join(packing)}.")
        # No float holds every integer of 64 bits.
        if missing.any() and (values.dtype.kind == "f" or values.itemsize < 8):
            values = np.where(missing, np.nan, values).astype(values.dtype if values.dtype.kind == "f" else float)
            notes.append(f"Fill values, {missing.sum()} of {missing.size}, are read as NaN.")
    for member in members_of(name, values):
        member.note = " ".join(notes)
        yield member


def attributes(name: str, owner: Any) -> Iterator[Member]:
    return attributes_of(name, {key: owner.getncattr(key) for key in owner.ncattrs() if key not in PACKING + MISSING})


def read_group(name: str, group: Any) -> Iterator[Member]:
    coordinates = {key for each in group.variables.values() for key in str(getattr(each, "coordinates", "")).split()}
    for key, variable in group.variables.items():
        for member in read_variable(joined(name, key), variable):
            member.role = "auxiliary" if variable.dimensions == (key,) or key in coordinates else "array"
            yield member
        yield from attributes(joined(name, key), variable)
    for key, inner in group.groups.items():
        yield from read_group(joined(name, key), inner)
    yield from attributes(name, group)


def read(path: Path) -> Iterator[Member]:
    with netCDF4.Dataset(path) as file:
        if file.disk_format == "NETCDF3" and is_cut_short(path):
            raise EOFError("it ends before its last values")
        yield from read_group("", file)
