"""Sends CuPy's compilations through our stand-in for NVRTC (src/intercept/compilers), which CuPy would bypass."""

import ctypes
import os
import re
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from . import places

stand_in = ctypes.CDLL(str(Path(__file__).parents[2] / "libsamebits-jitlink.so"))
KERNEL = re.compile(r"__global__\s+void\s+(\w+)\s*\(")
# What the user gave an ElementwiseKernel lies between CuPy's declarations of the elements and the end of its loop.
OPERATION = re.compile(r"(?<=_ind\.set\(i\);\n        )(?:.*_raw_\w+\[_ind\.get\(\)\];\n)*((?s:.*));\n      }\n")


def texts(items: Sequence[str | bytes]) -> Any:
    return (c_char_p * len(items))(*(item.encode() if isinstance(item, str) else item for item in items))


class Compiler:
    """Replaces CuPy's NVRTC module, and forwards the calls that our stand-in does not change."""

    def __init__(self, real: Any) -> None:
        self.real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def check(self, status: int) -> None:
        if status:
            raise self.real.NVRTCError(status)

    def createProgram(self, source: str, name: str, headers: Sequence[str], header_names: Sequence[str]) -> int | None:
        self.real.getVersion()  # which loads the library
        kernel = KERNEL.search(source)
        name = name or (kernel[1] if kernel else "cupy")
        operation = None if name.startswith("cupy") else OPERATION.search(source)
        if operation:
            # As a header, it keeps its own line numbers.
            source = f'{source[: operation.start(1)]}\n#include "{name}.op"\n{source[operation.end(1) :]}'
            headers, header_names = [*headers, operation[1] + "\n"], [*header_names, f"{name}.op"]
        program = c_void_p()
        arguments = (source.encode(), name.encode(), len(headers), texts(headers), texts(header_names))
        self.check(stand_in.nvrtcCreateProgram(byref(program), *arguments))
        return program.value

    def destroyProgram(self, program: int) -> None:
        self.check(stand_in.nvrtcDestroyProgram(byref(c_void_p(program))))

    def compileProgram(self, program: int, options: Sequence[str]) -> None:
        self.check(stand_in.nvrtcCompileProgram(c_void_p(program), len(options), texts(options)))

    def getPTX(self, program: int) -> bytes:
        size = c_size_t()
        self.check(stand_in.nvrtcGetPTXSize(c_void_p(program), byref(size)))
        ptx = ctypes.create_string_buffer(size.value)
        self.check(stand_in.nvrtcGetPTX(c_void_p(program), ptx))
        return ptx.value

    getCUBIN = getPTX


def patch(compiler: Any) -> None:
    places.patch(compiler)
    compiler.nvrtc = Compiler(compiler.nvrtc)
    compiler._use_ptx = True
    # What we compile must not enter the user's cache, and what is there is machine code.
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
