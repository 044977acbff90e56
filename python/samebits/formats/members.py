"""Named arrays, and the archive in which the command gets them."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import IO, Any, Literal

import numpy as np

Role = Literal["array", "auxiliary", "description"]  # see sb_role in src/arrays/archive.h


@dataclass
class Member:
    name: str  # empty for a file that is one array with no name
    array: Any = None
    role: Role = "array"
    note: str = ""  # a sentence for the report
    error: str = ""  # why there is no array, as a clause and then advice


def joined(group: str, name: object) -> str:
    return f"{group}/{name}" if group else str(name)


def is_narrow_float(dtype: Any) -> bool:
    """Those of PyTorch and ml_dtypes that NumPy lacks."""
    return str(dtype).removeprefix("torch.").startswith(("bfloat16", "float8"))


def narrow_floats(floats: Any, dtype: Any) -> Member:
    """From their values as float32. A .npy file holds bfloat16 as pairs of bytes, and that holds every 8-bit float."""
    kind = str(dtype).removeprefix("torch.")
    pairs = np.asarray(floats.view("u4") >> 16).astype("u2").view("V2")
    return Member("", pairs, note="" if kind == "bfloat16" else f"Its {kind} is read as bfloat16.")


def members_of_array(name: str, array: Any) -> Iterator[Member]:
    fields = array.dtype.names
    if is_narrow_float(array.dtype):
        yield from members_of(name, narrow_floats(array.astype("f4"), array.dtype))
    elif fields == ("real", "imag"):
        numbers = np.empty(array.shape, np.result_type(array["real"], np.complex64))
        numbers.real, numbers.imag = array["real"], array["imag"]
        yield Member(name, numbers)
    elif fields and fields != ("double_double",):
        for field in fields:
            yield from members_of(joined(name, field), array[field])
    elif array.dtype != object:
        yield Member(name, array)
    elif array.size == 1:
        yield from members_of(name, array.item())
    else:
        yield from members_of(name, list(array.flat))


def members_of(name: str, value: Any) -> Iterator[Member]:
    """Each array, number and string in nested containers, named by its path."""
    if isinstance(value, Member):
        yield replace(value, name=name)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from members_of(joined(name, key), item)
    elif isinstance(value, list | tuple):
        if {type(item) for item in value} in (set(), {float}, {int}, {bool}, {complex}, {str}, {bytes}):
            yield Member(name, np.array(value))
        else:
            yield from members_of(name, dict(enumerate(value)))
    elif value is None:
        yield Member(name, np.array("None"))
    elif isinstance(value, int | float | complex | str | bytes):
        yield Member(name, np.array(value))
    elif type(value) is np.ndarray or isinstance(value, np.generic):
        yield from members_of_array(name, np.asarray(value))
    else:
        yield Member(name, error=f"it is a {type(value).__name__}. Save its numbers as a plain array")


def attributes_of(owner: str, attributes: Mapping[str, Any]) -> Iterator[Member]:
    for key, value in attributes.items():
        for member in members_of(f"{owner}@{key}", value):
            member.role = "description" if member.error or member.array.dtype.kind in "SU" else "auxiliary"
            yield member


def write_archive(file: IO[bytes], members: Iterable[Member]) -> None:
    """An .npz in which each member's comment holds the rest of what is known of it, as JSON."""
    with zipfile.ZipFile(file, "w") as archive:
        for member in members:
            if not member.error and member.array.dtype.hasobject:
                member.error = "it holds an integer of more than 64 bits. Save it as a string"
            entry = zipfile.ZipInfo(f"{member.name}.npy")
            entry.comment = json.dumps({"role": member.role, "note": member.note, "error": member.error}).encode()
            with archive.open(entry, "w", force_zip64=True) as stream:
                if not member.error:
                    np.save(stream, member.array)
