"""Says what a callable is, without running any of the program's code."""

import enum
import functools
import sys
from types import BuiltinFunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from . import files

GPU_PACKAGES = ("cupy", "cupyx", "cupy_backends", "pycuda", "cuda", "numba_cuda", "numba_cuda_mlir", "_samebits_hook")
NUMERIC_PACKAGES = ("builtins", "math", "cmath", "statistics", "_operator", "numpy", "scipy")
CLOCK_MODULES = ("time", "timeit", "datetime", "resource")
C_FUNCTION = "_FuncPtr"  # of ctypes
# Objects of these types have a name and a module of their own.
NAMED_TYPES = ("function", "ufunc", "_ArrayFunctionDispatcher", "cython_function_or_method", "fused_cython_function")


class Role(enum.Enum):
    USERS = enum.auto()  # instrumented itself
    COMPILED = enum.auto()  # the user's, compiled by Numba for the CPU
    GPU = enum.auto()
    NUMERIC = enum.auto()
    CLOCK = enum.auto()
    FOREIGN = enum.auto()  # of another package or a C library, which may use the GPU
    OTHER = enum.auto()


class Callee(NamedTuple):
    role: Role
    name: str
    module: str
    is_ufunc: bool


@functools.lru_cache(maxsize=1 << 12)
def classify(module: str, name: str, is_ufunc: bool) -> Callee:
    package = module.partition(".")[0]
    if package in GPU_PACKAGES or module.startswith("numba.cuda"):
        role = Role.CLOCK if "elapsed" in name.lower() or name.startswith("time_") else Role.GPU
    elif package == "numba":
        role = Role.COMPILED if name in ("CPUDispatcher", "DUFunc", "GUFunc") else Role.OTHER
    elif package == "functools" or files.is_users_module(module):
        role = Role.USERS if name != "reduce" else Role.OTHER
    elif package in CLOCK_MODULES:
        role = Role.CLOCK
    elif package in NUMERIC_PACKAGES:
        role = Role.NUMERIC
    else:
        role = Role.OTHER if package in sys.stdlib_module_names and name != C_FUNCTION else Role.FOREIGN
    return Callee(role, name, module, is_ufunc)


def identity(function: Any) -> int:
    return id(function.__func__ if type(function) is MethodType else function)


def identify(function: Any) -> tuple[Callee, Any]:
    """Also gives the object that a method is bound to, or None."""
    kind, receiver = type(function), None
    if kind is MethodType:
        receiver, function = function.__self__, function.__func__
        kind = type(function)
    elif kind is BuiltinFunctionType and not isinstance(function.__self__, ModuleType | None):
        receiver = function.__self__
        return classify(str(type(receiver).__module__), function.__name__, False), receiver
    if kind is BuiltinFunctionType or issubclass(kind, type) or kind.__name__ in NAMED_TYPES:
        module = getattr(function, "__module__", None) or kind.__module__
        is_ufunc = kind.__name__ == "ufunc"
        return classify(str(kind.__module__ if is_ufunc else module), function.__name__, is_ufunc), receiver
    return classify(str(kind.__module__), kind.__name__, False), receiver
