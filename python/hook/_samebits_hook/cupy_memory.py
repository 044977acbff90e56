"""Keeps CuPy's handling of memory from hiding faults, and changes neither results nor the order of work."""

import itertools
import sys
from typing import Any

from .driver import library

PENDING_QUERIES = 16  # an event stays pending for this many queries, of any event


def replace_pools(cupy: Any) -> None:
    from . import cupy_pool

    for module in (cupy.cuda, cupy.cuda.memory):
        module.MemoryPool, module.MemoryAsyncPool = cupy_pool.MemoryPool, cupy_pool.MemoryAsyncPool
    cupy._default_memory_pool = cupy_pool.MemoryPool()
    cupy.cuda.set_allocator(cupy._default_memory_pool.malloc)


def leave_uploads_pending(event_class: Any) -> None:
    """CuPy asks at once whether an upload is done, to reuse its staging buffer. A card says no; our driver would say
    yes, and that counts as waiting for the stream. So unless the program itself asks, the answer is no for a while."""
    is_done, queries = event_class.done.fget, itertools.count()

    def done(event: Any) -> Any:
        if "done" in sys._getframe(1).f_code.co_names:
            return is_done(event)
        now = next(queries)
        return now - vars(event).setdefault("_first_asked", now) >= PENDING_QUERIES and is_done(event)

    event_class.done = property(done)


def patch(cupy: Any) -> None:
    if not library.samebits_wants_references() or library.samebits_is_agreeing():
        return
    from . import cupy_arguments

    replace_pools(cupy)
    cupy_arguments.start()
    leave_uploads_pending(cupy.cuda.Event)
    if library.samebits_changes_arithmetic():
        # CuPy's ready-made CUB kernels have no reference builds. Without them it compiles its own.
        cupy._core.set_routine_accelerators([])
        cupy._core.set_reduction_accelerators([])
