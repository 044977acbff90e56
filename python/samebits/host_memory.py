"""Waits for the GPU before the CPU touches managed, mapped or pinned memory, which queued work may still be using.

The driver is asked about the address, because a view of such an array no longer knows its stream or its library.
"""

import ctypes
import functools
import sys
from typing import Any

# The driver is not loaded in a process that has imported none of these.
GPU_PACKAGES = {"cuda", "cupy", "numba.cuda", "pycuda", "torch"}
POINTER_ATTRIBUTE_CONTEXT = ctypes.c_int(1)


@functools.cache
def driver() -> Any:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def synchronize(context: int) -> None:
    popped = ctypes.c_void_p()
    if not (status := driver().cuCtxPushCurrent_v2(ctypes.c_void_p(context))):
        status = driver().cuCtxSynchronize()
        driver().cuCtxPopCurrent_v2(ctypes.byref(popped))
    if status:
        name = ctypes.c_char_p(b"an unknown error")
        driver().cuGetErrorName(status, ctypes.byref(name))
        raise RuntimeError(
            f"an array lies in managed or pinned memory, and waiting for the GPU failed with "
            f"{(name.value or b'').decode()}; look for an earlier kernel that failed, or a graph being captured"
        )


def wait_for_gpu(address: int) -> None:
    if sys.modules.keys().isdisjoint(GPU_PACKAGES) or not driver():
        return
    owner, current = ctypes.c_void_p(), ctypes.c_void_p()
    answer = ctypes.pointer(ctypes.pointer(owner))
    # This fails before CUDA has started, and gives no context for ordinary memory.
    driver().cuPointerGetAttributes(1, ctypes.byref(POINTER_ATTRIBUTE_CONTEXT), answer, ctypes.c_void_p(address))
    if owner:
        driver().cuCtxGetCurrent(ctypes.byref(current))
        for context in filter(None, {owner.value, current.value}):
            synchronize(context)
