"""Turns what users pass into views that C can take, and makes one call on them, wherever they live."""

import ctypes
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import library
from .arithmetic import exact_double
from .library import ELEMENTS, KINDS, MOST_AXES, View, dd_dtype, float32, float64
from .places import HOST, Place, copied, place_of

Shape = tuple[int, ...]
REALS = (float32, float64)
# How hard NumPy may try to prove that two interleaved arrays share no element.
OVERLAP_EFFORT = 100_000
OUR_ELEMENTS = dict.fromkeys(KINDS, "accumulators; samebits.rounded gives their values") | {
    dd_dtype: "double-doubles; add each to an Accumulator, or round it with float()"
}


@dataclass
class Operand:
    name: str
    array: Any  # which keeps the memory alive
    place: Place
    address: int
    dtype: np.dtype[Any]
    shape: Shape
    strides: Shape

    def as_numpy(self) -> Any:
        """A NumPy array with the same addresses, for broadcasting and overlap tests. It must never be read."""
        if type(self.array) is np.ndarray and (self.array.shape, self.array.strides) == (self.shape, self.strides):
            return self.array
        interface = {"shape": self.shape, "strides": self.strides, "typestr": f"V{self.dtype.itemsize}"}
        return np.asarray(SimpleNamespace(__array_interface__=interface | {"data": (self.address or 1, False)}))

    def broadcast(self, shape: Shape) -> "Operand":
        if shape == self.shape:
            return self
        try:
            return replace(self, shape=shape, strides=np.broadcast_to(self.as_numpy(), shape).strides)
        except ValueError:
            raise ValueError(f"{self.name} has the shape {self.shape}, which does not broadcast to {shape}") from None

    def with_axes(self, axes: Shape) -> "Operand":
        """With an axis of length 1 at each of these places."""
        expanded = np.expand_dims(self.as_numpy(), axes)
        return replace(self, shape=expanded.shape, strides=expanded.strides)

    def is_same(self, other: "Operand") -> bool:
        steps = zip(self.shape, self.strides, other.strides, strict=False)
        is_alike = (self.address, self.shape) == (other.address, other.shape)
        return is_alike and all(length == 1 or ours == theirs for length, ours, theirs in steps)

    def overlaps(self, other: "Operand") -> bool:
        return bool(np.may_share_memory(self.as_numpy(), other.as_numpy(), OVERLAP_EFFORT))  # type: ignore[arg-type]

    def overlaps_itself(self) -> bool:
        extent = self.dtype.itemsize
        for stride, length in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if length > 1 and stride < extent:
                return 0 not in self.shape
            extent += stride * (length - 1)
        return False

    def pointer(self) -> Any:
        if len(self.shape) > MOST_AXES:
            raise ValueError(f"{self.name} has {len(self.shape)} axes, and the limit is {MOST_AXES}")
        return ctypes.pointer(View(self.address, ELEMENTS[self.dtype], len(self.shape), self.shape, self.strides))


def host_array(value: Any) -> Any:
    """Converts a number, a list or a buffer. Python's integers become float64, and must be exact in it."""
    array = copied(value)
    if isinstance(value, memoryview) or not isinstance(value, Sequence | int) or array.dtype.kind not in "fiubO":
        return array
    if array.dtype.kind == "O":
        return np.array([exact_double(number) for number in array.flat]).reshape(array.shape)
    if array.dtype.kind != "f":
        array = array.astype(float64)
    if array.dtype == float64 and (large := abs(array) >= 2.0**53).any():
        for number in np.asarray(value, dtype=object)[large]:
            exact_double(number)
    return array


def real_dtype(dtype: Any) -> np.dtype[Any]:
    """The type that a `dtype` argument names, in NumPy's terms or PyTorch's."""
    named: np.dtype[Any] = np.dtype(str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else dtype)
    if named not in REALS:
        raise TypeError(f"dtype must be float32 or float64, not {named}")
    return named


class Call:
    """Gathers the arguments of one call, as a context in which their GPU is current.

    The first array decides the kind of the result and the stream. Numbers and lists are copied to its side.
    """

    def __init__(self, **arguments: Any) -> None:
        self.arguments = arguments
        self.places = {name: place for name, value in arguments.items() if (place := place_of(value))}
        first, self.place = next(iter(self.places.items()), ("", HOST))
        for name, place in self.places.items():
            if place.device != self.place.device:
                raise ValueError(f"{first} is on {self.place}, but {name} is on {place}; move one of them")
        self.inputs: list[Operand] = []

    def __enter__(self) -> "Call":
        self.context = self.place.current()
        self.context.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self.context.__exit__(*error)

    def take(self, name: str, array: Any) -> Operand:
        """Adds an input. If the argument was not an array, `array` is its NumPy copy."""
        place = self.places.get(name, self.place)
        array = place.readable(array) if name in self.places else place.upload(HOST.readable(array))
        self.inputs.append(Operand(name, array, place, *place.layout(array)))
        return self.inputs[-1]

    def given(self, name: str) -> tuple[Any, np.dtype[Any]]:
        array = self.arguments[name] if name in self.places else host_array(self.arguments[name])
        return array, self.places.get(name, HOST).layout(array)[1].newbyteorder("=")

    def reals(self, *names: str) -> list[Operand]:
        """Inputs of one type. Numbers and lists take the type of the arrays, if that changes none of them."""
        found = {name: self.given(name) for name in names}
        wanted = next((found[name][1] for name in names if name in self.places), None)
        operands = []
        for name, (array, dtype) in found.items():
            if dtype not in REALS:
                held = OUR_ELEMENTS.get(dtype, f"{dtype}; convert it first")
                raise TypeError(f"{name} must hold float32 or float64, not {held}")
            if name not in self.places:
                with np.errstate(all="ignore"):
                    converted = array.astype(wanted or np.result_type(*(kind for _, kind in found.values())))
                if not np.array_equal(converted, array, equal_nan=True):
                    raise TypeError(f"{name} is not exact in {wanted}; round it yourself with numpy.float32")
                array = converted
            operands.append(self.take(name, array))
        return operands

    def integers(self, name: str) -> Operand:
        place = self.places.get(name)
        array = self.arguments[name] if place else copied(self.arguments[name])
        if not place and not array.size:
            array = array.astype(np.int64)
        dtype = (place or HOST).layout(array)[1]
        if dtype.kind not in "iu":
            raise TypeError(f"{name} must hold integers of at most 64 bits, not {dtype}")
        # An unsigned one that turns negative was out of range anyway.
        return self.take(name, array if dtype in ELEMENTS else (place or HOST).widened(array))

    def output(self, shape: Shape | None, default: np.dtype[Any], dtype: Any = None) -> Operand:
        """The argument `out`, or else a new array. A shape of None allows any."""
        wanted = default if dtype is None else real_dtype(dtype)
        array = self.arguments["out"]
        if array is None and shape is not None:
            array = self.place.empty(shape, wanted)
            return Operand("out", array, self.place, *self.place.layout(array))
        if "out" not in self.places:
            raise TypeError(f"out must be an array, not {type(array).__name__}")
        out = Operand("out", array, self.places["out"], *self.places["out"].layout(array))
        if not out.place.is_writable(array):
            raise ValueError("out is read-only, unaligned, byte-swapped or a lazy view; pass an ordinary array")
        if out.dtype not in ELEMENTS or (dtype is not None and out.dtype != wanted):
            raise TypeError(f"out must hold {'float32 or float64' if dtype is None else wanted}, not {out.dtype}")
        if shape is not None and out.shape != shape:
            raise ValueError(f"out has the shape {out.shape}, but the result has {shape}")
        if out.overlaps_itself():
            raise ValueError("the elements of out overlap each other; pass an array of its own")
        return out

    def run(self, function: str, out: Operand, *arguments: Any, may_be_in_place: bool = False) -> Any:
        """Calls sb_<function> or sb_device_<function>, and returns the result for the user."""
        is_new = self.arguments["out"] is None
        for operand in self.inputs:
            if not is_new and out.overlaps(operand) and not (may_be_in_place and out.is_same(operand)):
                raise ValueError(f"out overlaps {operand.name}; pass a copy of one of them")
        values = [value.pointer() if isinstance(value, Operand) else value for value in arguments]
        if self.place.device is None:
            library.call(f"sb_{function}", *values)
        else:
            others = [place for place in self.places.values() if place.stream != self.place.stream]
            for place in others:
                place.wait()
            library.call(f"sb_device_{function}", *values, ctypes.c_void_p(self.place.stream))
            if others:
                self.place.wait()
        if is_new:
            return self.place.result(out.array)
        out.place.note_change(out.array)
        return out.array


def flattened(operand: Operand, axes: int) -> Operand:
    """Merges the first axes into one. This copies the array unless their strides allow a view."""
    spans = [
        (length, stride) for length, stride in zip(operand.shape[:axes], operand.strides, strict=False) if length != 1
    ]
    shape = (math.prod(operand.shape[:axes]), *operand.shape[axes:])
    if 0 in shape or all(outer[1] == inner[0] * inner[1] for outer, inner in itertools.pairwise(spans)):
        return replace(operand, shape=shape, strides=(spans[-1][1] if spans else 0, *operand.strides[axes:]))
    array = operand.place.reshaped(operand.array, operand.shape, shape)
    return Operand(operand.name, array, operand.place, *operand.place.layout(array))
