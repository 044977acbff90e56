"""The library's functions as CUDA source, one to a file, which the link-time optimiser inlines into a kernel."""

import functools
import zlib
from typing import Any

from .. import library
from ..installation import prefix

POINTER = "void *"
PREFIX = "sb_numba_"


def source_of(cuda: Any, symbol: str, text: str) -> Any:
    file = str((prefix() / "include/samebits").resolve() / f"{symbol.removeprefix('sb_')}.cu")
    source = cuda.CUSource(text, name=file)
    source.samebits_reference = cuda.CUSource(f"#define SB_TWIN 1{text}", name=file)  # for `samebits why`
    return source


def is_ours(file: Any) -> bool:
    return hasattr(file, "samebits_reference")


@functools.cache
def function(cuda: Any, name: str, result: str, parameters: tuple[str, ...], header: str) -> tuple[str, Any]:
    """The symbol to call, and the file to link."""
    declared = ", ".join(f"{kind} a{number}" for number, kind in enumerate(parameters))
    passed = ", ".join(f"pointer{{a{n}}}" if kind == POINTER else f"a{n}" for n, kind in enumerate(parameters))
    symbol, callee = PREFIX + name, library.c_name(name, header)
    text = f"""
        #include "{(prefix() / "include/samebits").resolve() / header}"
        namespace {{
        struct pointer {{
            void *address;
            template <typename type> __device__ __forceinline__ operator type *() const {{ return (type *)address; }}
        }};
        }}
        extern "C" __device__ {result} {symbol}({declared}) {{ return {callee}({passed}); }}
    """
    return symbol, source_of(cuda, symbol, text)


@functools.cache
def assertion(cuda: Any, message: str) -> tuple[str, Any]:
    """The same, for a function that ends the launch with this message if its argument is not 0."""
    symbol = f"{PREFIX}refuse_{zlib.crc32(message.encode())}"
    text = f"""
        extern "C" __device__ void {symbol}(int fails) {{ if (fails) __assertfail("{message}", "samebits", 0, "", 1); }}
    """
    return symbol, source_of(cuda, symbol, text)
