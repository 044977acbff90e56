"""Assertions for tests, with the report of `samebits diff`."""

import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from .host import on_host
from .installation import locate

__all__ = ["assert_same"]

DIFFERENT = 1  # the command's status
ALL_NAN = "neither holds a finite number"  # in its report


def as_numbers(value: Any, label: str) -> Any:
    import numpy

    from .double_double import dd
    from .formats.members import is_narrow_float, narrow_floats

    if isinstance(value, numpy.ma.MaskedArray):
        raise TypeError(f"{label} is a masked array; pass its .filled(numpy.nan)")
    if is_narrow_float(getattr(value, "dtype", "")):
        floats = on_host(value.float()) if hasattr(value, "detach") else on_host(value).astype("f4")
        return narrow_floats(floats, value.dtype).array
    array = on_host(value)
    if isinstance(value, list | tuple) and array.dtype.char in "dD" and (large := abs(array) >= 2.0**53).any():
        for number in numpy.array(value, dtype=object)[large]:
            if isinstance(number, Integral) and float(number) != int(number):
                raise TypeError(f"{label} holds {number}, which a list with other numbers rounds; compare it apart")
    if isinstance(value, dd) or array.dtype == dd.dtype:
        return numpy.asarray(dd.array(array))
    if array.dtype.kind not in "fciub" or array.dtype.char in "gG":
        raise TypeError(f"{label} must hold integers, or real or complex numbers of up to 64 bits, not {array.dtype}")
    return array


def leaves(items: Mapping[Any, Any], label: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays in nested dicts, under the names that `samebits diff` gives them. A string may be among them."""
    import numpy

    for key, item in items.items():
        if isinstance(item, Mapping):
            yield from leaves(item, f"{label}[{key!r}]", f"{prefix}{key}/")
        elif isinstance(item, str | bytes) or (isinstance(item, numpy.ndarray) and item.dtype.kind in "SU"):
            yield f"{prefix}{key}", numpy.asarray(item)
        else:
            yield f"{prefix}{key}", as_numbers(item, f"{label}[{key!r}]")


def save(value: Any, path: Path) -> set[str]:
    """Gives the names of a dict's arrays."""
    import numpy

    from .formats.members import Member, write_archive

    with path.open("wb") as file:
        if not isinstance(value, Mapping):
            numpy.save(file, as_numbers(value, path.name))
            return set()
        members = [Member(*leaf) for leaf in leaves(value, path.name)]
        write_archive(file, members)
        return {member.name for member in members}


def assert_same(a: Any, b: Any, ulps: float = 0, *, rtol: float = 0, atol: float = 0) -> None:
    """Raises AssertionError, with the report of `samebits diff`, unless `a` and `b` have one shape and agree.

    Each is a NumPy array, a list, a number, a CuPy, PyTorch or Numba device array, or nested dicts of these and of
    strings. Two numbers agree if they are within `ulps` units in the last place, or within `atol` plus `rtol` times the
    larger magnitude. With no tolerance, 0.0 differs from -0.0. A NaN agrees with a NaN, but there is a warning if an
    array holds no finite number.
    """
    __tracebackhide__ = True
    options = [f"--{name}={float(value)!r}" for name, value in (("ulps", ulps), ("rtol", rtol), ("atol", atol))]
    with tempfile.TemporaryDirectory(prefix="samebits-") as folder:
        paths = Path(folder, "a"), Path(folder, "b")
        one, other = save(a, paths[0]), save(b, paths[1])
        # The command pairs two lone arrays whatever their names, but a test has chosen its keys.
        if len(one) == len(other) == 1 and one != other:
            raise AssertionError(f"differ: a has only {one.pop()!r} and b has only {other.pop()!r}")
        done = subprocess.run(
            [locate(), "diff", *options, "--label=a,b", "--dtype=bfloat16", *paths],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    if done.returncode == DIFFERENT:
        raise AssertionError(done.stdout.rstrip())
    if done.returncode:
        raise ValueError(done.stderr.strip() or f"samebits diff ended with status {done.returncode}")
    if ALL_NAN in " ".join(done.stdout.split()):
        warnings.warn(done.stdout.rstrip(), RuntimeWarning, stacklevel=2)
