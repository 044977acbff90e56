"""Tells the driver what CuPy keeps from it: the types and strides of a raw kernel's arguments, and which of the user's
arrays an upload is of. CuPy's classes are compiled and cannot be patched, so subclasses take their places."""

import functools
import sys
from collections.abc import Callable, Iterator
from ctypes import c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np

from . import passed, places
from .driver import library

cupy: Any = sys.modules["cupy"]
CompiledKernel = cupy.RawKernel
PYTHON_SCALARS = {bool: np.dtype(bool), int: np.dtype("int64"), float: np.dtype("float64"), complex: np.dtype(complex)}


@functools.cache
def lasting(code: str | None) -> bytes | None:
    return code.encode(errors="replace") if code else None


def describe(arguments: Any) -> Iterator[passed.PassedArgument]:
    for index, value in enumerate(arguments):
        if isinstance(value, cupy.ndarray):
            yield passed.array(index, value)
        elif isinstance(value, np.generic | np.ndarray) and value.size == 1:
            yield passed.scalar(index, value.dtype)
        elif type(value) in PYTHON_SCALARS:
            yield passed.scalar(index, PYTHON_SCALARS[type(value)])


def launch(kernel: Any, grid: Any, block: Any, args: Any, options: dict[str, Any]) -> None:
    """A library's own launches are taken on trust."""
    if not isinstance(args, tuple | list) or not places.users_path(sys._getframe(2).f_code.co_filename):
        CompiledKernel.__call__(kernel, grid, block, args, **options)
        return
    with passed.passing(list(describe(args)), lasting(kernel.code), len(args)):
        CompiledKernel.__call__(kernel, grid, block, args, **options)


class RawKernel(CompiledKernel):  # type: ignore[misc, valid-type]
    def __call__(self, grid: Any, block: Any, args: Any, **options: Any) -> None:
        launch(self, grid, block, args, options)


class ModuleKernel:
    """Stands for a kernel of a RawModule, which CuPy makes from its own class."""

    __class__ = RawKernel

    def __init__(self, kernel: Any) -> None:
        vars(self)["compiled"] = kernel

    def __call__(self, grid: Any, block: Any, args: Any, **options: Any) -> None:
        launch(self.compiled, grid, block, args, options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.compiled, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.compiled, name, value)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return ModuleKernel, (self.compiled,)


class RawModule(cupy.RawModule):  # type: ignore[misc]
    def get_function(self, name: str) -> Any:
        return ModuleKernel(super().get_function(name))


def naming_its_upload(make_array: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(make_array)
    def make_and_name(source: Any, *arguments: Any, **options: Any) -> Any:
        made = make_array(source, *arguments, **options)
        if isinstance(source, np.ndarray) and made.size:
            is_alike = (source.dtype, source.shape, source.strides) == (made.dtype, made.shape, made.strides)
            host = c_void_p(source.ctypes.data if is_alike else None)
            library.samebits_note_staged(c_uint64(made.data.ptr), host, c_size_t(made.nbytes))
        return made

    return make_and_name


def start() -> None:
    cupy.RawKernel, cupy.RawModule = RawKernel, RawModule
    cupy._core.array = naming_its_upload(cupy._core.array)
