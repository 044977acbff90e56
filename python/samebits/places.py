"""Where arrays live: one class for each library, which reads its arrays and makes new ones beside them.

A library is looked for only among the loaded modules, since nobody holds its arrays before that.
"""

import contextlib
import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .host_memory import wait_for_gpu
from .library import KINDS
from .tensors import require_eager_mode, require_plain

# An array's address, element type, shape and strides in bytes.
Layout = tuple[int, np.dtype[Any], tuple[int, ...], tuple[int, ...]]


class Place:
    """NumPy's arrays, and the interface of the others."""

    device: int | None = None  # a GPU's number
    stream = 0

    def __str__(self) -> str:
        return "the CPU" if self.device is None else f"GPU {self.device}"

    def layout(self, array: Any) -> Layout:
        return array.ctypes.data, array.dtype, array.shape, array.strides

    def is_writable(self, array: Any) -> bool:
        return bool(array.flags.writeable and array.flags.aligned and array.dtype.isnative)

    def readable(self, array: Any) -> Any:
        """The same values, in a form that C can read."""
        if array.flags.aligned and array.dtype.isnative:
            return array
        return array.astype(array.dtype.newbyteorder("="))

    def widened(self, integers: Any) -> Any:
        return integers.astype(np.int64)

    def reshaped(self, array: Any, broadcast: tuple[int, ...], shape: tuple[int, ...]) -> Any:
        return np.broadcast_to(array, broadcast).reshape(shape)  # which NumPy hands on to CuPy, for its arrays

    def current(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return np.empty(shape, dtype)

    def upload(self, array: Any) -> Any:
        return array

    def download(self, array: Any) -> Any:
        return array

    def result(self, array: Any) -> Any:
        """A new array as the library's own reductions would return it."""
        return array if array.ndim else array[()]

    def note_change(self, array: Any) -> None:
        pass

    def wait(self) -> None:
        """Waits for the stream."""


class Foreign(Place):
    """What the other libraries have in common."""

    def is_writable(self, array: Any) -> bool:
        return True

    def readable(self, array: Any) -> Any:
        return array

    def result(self, array: Any) -> Any:
        return array


class CuPy(Foreign):
    def __init__(self, array: Any) -> None:
        self.cupy = sys.modules["cupy"]
        self.device = array.device.id
        self.queue = self.cupy.cuda.get_current_stream(self.device)
        self.stream = self.queue.ptr

    def layout(self, array: Any) -> Layout:
        return array.data.ptr, array.dtype, array.shape, array.strides

    def current(self) -> Any:
        return self.cupy.cuda.Device(self.device)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return self.cupy.empty(shape, dtype)

    def upload(self, array: Any) -> Any:
        return self.cupy.asarray(array)

    def download(self, array: Any) -> Any:
        return array.get()

    def wait(self) -> None:
        self.queue.synchronize()


class Torch(Foreign):
    def __init__(self, tensor: Any) -> None:
        self.torch, self.home = sys.modules["torch"], tensor.device
        require_eager_mode(self.torch)
        require_plain(self.torch, tensor)
        if tensor.is_cuda:
            self.device = tensor.device.index
            self.queue = self.torch.cuda.current_stream(self.home)
            self.stream = self.queue.cuda_stream
        else:
            wait_for_gpu(tensor.data_ptr())

    def layout(self, array: Any) -> Layout:
        name = str(array.dtype).removeprefix("torch.")
        if name not in np.sctypeDict:
            raise TypeError(f"a tensor holds {name}; convert it with float() or double()")
        strides = tuple(stride * array.element_size() for stride in array.stride())
        return array.data_ptr(), np.dtype(name), tuple(array.shape), strides

    def is_writable(self, array: Any) -> bool:
        return not array.is_neg() and not array._is_zerotensor()

    def readable(self, array: Any) -> Any:
        return self.torch.zeros_like(array) if array._is_zerotensor() else array.resolve_neg()

    def widened(self, integers: Any) -> Any:
        return integers.long()

    def reshaped(self, array: Any, broadcast: tuple[int, ...], shape: tuple[int, ...]) -> Any:
        return array.expand(broadcast).reshape(shape)

    def current(self) -> Any:
        return super().current() if self.device is None else self.torch.cuda.device(self.home)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype.name), device=self.home)

    def upload(self, array: Any) -> Any:
        return self.torch.tensor(array, device=self.home)

    def download(self, array: Any) -> Any:
        return array.cpu().numpy()

    def note_change(self, array: Any) -> None:
        """So that autograd refuses a gradient that needed the old values."""
        if not array.is_inference():
            self.torch.autograd.graph.increment_version(array)

    def wait(self) -> None:
        self.queue.synchronize()


@functools.cache
def with_float(kind: type) -> type:
    return type(kind.__name__, (kind,), {"__float__": lambda array: float(array.copy_to_host())})


class Numba(Foreign):
    """Numba has no current stream, so each array's own stands in."""

    package = "numba.cuda"

    def __init__(self, array: Any) -> None:
        self.cuda = sys.modules[self.package]
        self.device = int(self.cuda.get_current_device().id)
        self.queue = array.stream
        self.stream = array.__cuda_array_interface__["stream"] or 0

    def layout(self, array: Any) -> Layout:
        return array.__cuda_array_interface__["data"][0] or 0, array.dtype, tuple(array.shape), tuple(array.strides)

    def widened(self, integers: Any) -> Any:
        raise TypeError(f"a Numba array of indices must hold int32 or int64, not {integers.dtype}")

    def reshaped(self, array: Any, broadcast: tuple[int, ...], shape: tuple[int, ...]) -> Any:
        raise ValueError("with an index of several axes, Numba's arrays must be contiguous and of the full shape")

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return self.cuda.device_array(shape, dtype, stream=self.queue)

    def upload(self, array: Any) -> Any:
        return self.cuda.to_device(array, stream=self.queue)

    def download(self, array: Any) -> Any:
        copy = array.copy_to_host()
        self.wait()
        return copy

    def result(self, array: Any) -> Any:
        if not array.ndim:
            array.__class__ = with_float(array.__class__)
        return array

    def wait(self) -> None:
        (self.queue or self.cuda.default_stream()).synchronize()


class NumbaMlir(Numba):
    package = "numba_cuda_mlir.numba_cuda"


HOST = Place()
LIBRARIES = (
    ("cupy", "ndarray", CuPy),
    ("torch", "Tensor", Torch),
    ("numba.cuda.cudadrv.devicearray", "DeviceNDArray", Numba),
    ("numba_cuda_mlir.numba_cuda.cudadrv.devicearray", "DeviceNDArray", NumbaMlir),
)


def place_of(value: Any) -> Place | None:
    """None if the value is not an array, such as a list. For a CPU array, waits until no GPU work can be using it."""
    if isinstance(value, np.ndarray):
        if hasattr(value, "mask"):
            raise TypeError("a masked array's hidden values would count; pass its compressed() or filled() values")
        viewed = KINDS.get(value.base.dtype) if isinstance(value.base, np.ndarray) else None
        if viewed and viewed != KINDS.get(value.dtype):
            raise TypeError("an array is a view of accumulators as another type; samebits.rounded gives their values")
        wait_for_gpu(value.ctypes.data)
        return HOST
    for module, name, place in LIBRARIES:
        if isinstance(value, getattr(sys.modules.get(module), name, ())):
            return place(value)
    if hasattr(value, "__cuda_array_interface__"):
        raise TypeError(f"{type(value).__name__} is no array of CuPy, PyTorch or Numba; wrap it with cupy.asarray")
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        raise TypeError(f"{type(value).__name__} is no array of NumPy, CuPy or PyTorch; wrap it with their from_dlpack")
    return None


def check_parts(value: Any) -> None:
    """Gives each array inside nested lists the checks of place_of, since NumPy would copy only its memory."""
    if place := place_of(value):
        if place.device is not None:
            raise TypeError(f"an array on {place} cannot be copied from here; pass one array, made by its own library")
    elif isinstance(value, memoryview):
        place_of(np.asarray(value))
    elif isinstance(value, Sequence) and not isinstance(value, str | bytes | range):
        if not all(issubclass(kind, float | int | np.number) for kind in set(map(type, value))):
            for part in value:
                check_parts(part)
    elif hasattr(value, "__array__") and not isinstance(value, np.generic):
        place_of(np.asanyarray(value))


def copied(value: Any) -> Any:
    """NumPy's array of a number, of nested lists, or of another object that it can read."""
    if hasattr(value, "__array__"):
        value = np.asanyarray(value)  # only once, since it may read a file
    check_parts(value)
    return np.asarray(value)
