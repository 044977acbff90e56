"""On a real card, Numba's linker must give machine code. The PTX is linked separately, and the relay pairs them."""

import ctypes
import functools
import importlib
from typing import Any

from . import references
from .driver import library


def is_present() -> bool:
    return hasattr(library, "samebits_keep_ptx")


def link_to_ptx(codegen: Any, code: Any, cc: Any) -> Any:
    """What Numba's link gives on the CPU. Inputs that have machine code alone are left out."""
    linker = codegen.driver._Linker(max_registers=code._max_registers, cc=cc, lineinfo=True, lto=code._lto)
    code._link_all(linker, cc)
    inputs = linker._object_codes
    texts = [bytes(each.code) for each in inputs if each.code_type == "ptx"]
    linker._object_codes = [each for each in inputs if each.code_type == "ltoir"]
    if linker._object_codes:
        texts.append(bytes(linker.get_linked_ptx()))
    return type(inputs[0]).from_cubin(references.bundle(references.PTX_MARK, texts) + b"\0")


def start() -> None:
    codegen: Any = importlib.import_module("numba.cuda.codegen")
    kind = codegen.CUDACodeLibrary
    link = kind.get_cubin
    kind.get_cubin = lambda code, cc: link_to_ptx(codegen, code, cc)
    references.start()
    link_with_reference = kind.get_cubin

    @functools.wraps(link)
    def link_and_pair(code: Any, cc: Any = None) -> Any:
        cc = code._ensure_cc(cc)
        is_new = cc not in code._cubin_cache
        linked = link(code, cc)
        if is_new:
            copy = object.__new__(kind)
            copy.__dict__.update(vars(code), _cubin_cache={})
            cubin = bytes(linked.code)
            library.samebits_keep_ptx(cubin, ctypes.c_size_t(len(cubin)), bytes(link_with_reference(copy, cc).code))
        return linked

    kind.get_cubin = link_and_pair
