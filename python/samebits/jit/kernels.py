"""What numba-cuda needs beyond Numba's own registries."""

import ctypes
import functools
import sys
from importlib import import_module
from typing import Any

from numba import config

from ..double_double import dd
from ..places import place_of
from ..rules.device import PREFIX, is_ours
from .calls import is_numba_cuda
from .kinds import DD, recognise_dtypes


def prepare_arguments(kernel: Any) -> None:
    """Passes a dd. Refuses a masked array, which gets this far once the kernel has been compiled for a plain one."""
    prepare = kernel._prepare_args

    @functools.wraps(prepare)
    def prepare_any(self: Any, kind: Any, value: Any, stream: Any, returns: Any, arguments: list[Any]) -> None:
        if hasattr(value, "mask") and any(PREFIX in text for text in self._codelibrary.llvm_strs):
            place_of(value)
        if kind == DD:
            arguments += map(ctypes.c_double, dd(value)._parts)
        else:
            prepare(self, kind, value, stream, returns, arguments)

    kernel._prepare_args = prepare_any


def allow_line_information(code_library: Any) -> None:
    """numba-cuda and NVRTC give one flag different rules for merging, so that with lineinfo=True they do not link."""
    ltoir_of = code_library.get_ltoir

    @functools.wraps(ltoir_of)
    def ltoir_with_nvrtcs_rule(self: Any, *arguments: Any, **options: Any) -> Any:
        if any(map(is_ours, self._linking_files)):
            flag = '!"Debug Info Version"'
            self._llvm_strs = [text.replace(f"i32 2, {flag}", f"i32 1, {flag}") for text in self.llvm_strs]
        return ltoir_of(self, *arguments, **options)

    code_library.get_ltoir = ltoir_with_nvrtcs_rule


def allow_caching(code_library: Any) -> None:
    """numba-cuda will not store a kernel that links other files. Once it is linked, it needs ours no more."""
    states_of = code_library._reduce_states

    @functools.wraps(states_of)
    def states_without_our_files(self: Any) -> Any:
        if self._cubin_cache:
            linked = object.__new__(type(self))
            others = {file for file in self._linking_files if not is_ours(file)}
            vars(linked).update(vars(self), _linking_files=others)
            return states_of(linked)
        return states_of(self)

    code_library._reduce_states = states_without_our_files


# Not for Numba's own, older CUDA target, nor for the simulator, which runs kernels as plain Python.
if is_numba_cuda() and not config.ENABLE_CUDASIM:
    if support := sys.modules.get("numba.cuda.np.numpy_support"):  # older releases use Numba's
        recognise_dtypes(support)
    prepare_arguments(import_module("numba.cuda.dispatcher")._Kernel)
    for allow in allow_line_information, allow_caching:
        allow(import_module("numba.cuda.codegen").CUDACodeLibrary)
