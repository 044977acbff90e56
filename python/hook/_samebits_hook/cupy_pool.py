"""CuPy's memory pools, with an allocation of its own for each array, so that its bounds and first writes are checked.

CuPy's own pool still decides which memory is reused and when, and keeps its statistics and limits, but the addresses
that it manages are fake. An array's allocation lasts until the pool gives its range to another array.
"""

import bisect
import contextlib
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator
from ctypes import byref, c_int, c_size_t, c_uint64
from typing import Any, NamedTuple

from cupy.cuda import get_current_stream, memory, runtime

from .driver import library

OFFSET_BITS = 40  # of a fake address; the higher bits number its block
CAPTURE_MODE_RELAXED = 2
OUT_OF_MEMORY = 2
UNKNOWN_ALLOCATOR = (
    b"A CuPy memory pool has an allocator of the program's own, and packs arrays into its blocks. An overrun from one "
    b"of them into another, and a read of memory that an earlier one wrote, go unseen."
)

Allocator = Callable[[int], Any]
numbers = itertools.cycle(range(1, 1 << 22))
blocks: "weakref.WeakValueDictionary[int, Block]" = weakref.WeakValueDictionary()
lock = threading.RLock()


class Slot(NamedTuple):
    offset: int
    size: int
    memory: Any


def reissue(held: Any, size: int) -> Any:
    address = c_uint64(held.ptr)
    status = library.samebits_reissue(byref(address), c_size_t(held.size), c_size_t(size))
    held.ptr = address.value
    if status:
        raise runtime.CUDARuntimeError(status)
    held.size = size
    return held


class Block:
    """One of a pool's blocks. The allocations of its arrays are freed with it."""

    def __init__(self, allocator: Allocator) -> None:
        self.allocator = allocator
        self.slots: list[Slot] = []  # ascending; the latest array at each place, alive or not
        self.in_graphs: dict[tuple[int, int], Any] = {}  # by offset and size; a graph may use them at any time

    def evict(self, offset: int, size: int) -> list[Slot]:
        first = bisect.bisect_right(self.slots, offset, key=lambda slot: slot.offset + slot.size)
        end = bisect.bisect_left(self.slots, offset + size, key=lambda slot: slot.offset)
        evicted, self.slots[first:end] = self.slots[first:end], []
        return evicted

    def issue(self, offset: int, size: int) -> Any:
        evicted, stream = self.evict(offset, size), get_current_stream()
        if stream.ptr and stream.is_capturing():
            self.in_graphs.update({(slot.offset, slot.size): slot.memory for slot in evicted})
            if (offset, size) not in self.in_graphs:
                self.in_graphs[offset, size] = self.allocator(size).mem
            return self.in_graphs[offset, size]
        held = self.in_graphs.get((offset, size))
        reused = evicted.pop(0).memory if not held and evicted and evicted[0].offset == offset else None
        for slot in evicted:
            reissue(slot.memory, 0)
        if not held:
            held = reissue(reused, size) if reused else self.allocator(size).mem
            bisect.insort(self.slots, Slot(offset, size, held), key=lambda slot: slot.offset)
        return held


def fake_allocator(allocator: Allocator) -> Allocator:
    def reserve(size: int) -> Any:
        number = next(number for number in numbers if number not in blocks)
        block = blocks[number] = Block(allocator)
        return memory.MemoryPointer(memory.UnownedMemory(number << OFFSET_BITS, size, block, runtime.getDevice()), 0)

    return reserve


@contextlib.contextmanager
def relaxed_capture() -> Iterator[None]:
    """Allocating must not invalidate a stream capture in which CuPy's pool would have reused memory."""
    mode = c_int(CAPTURE_MODE_RELAXED)
    library.cuThreadExchangeStreamCaptureMode(byref(mode))
    try:
        yield
    finally:
        library.cuThreadExchangeStreamCaptureMode(byref(mode))


class PooledMemory(memory.UnownedMemory):  # type: ignore[misc]
    """An array's allocation. It holds the pool's chunk, which goes back to the pool with it."""

    def __init__(self, held: Any, chunk: Any) -> None:
        super().__init__(held.ptr, chunk.size, (held, chunk), held.device_id)
        self.identity = type(held).__name__
        self.free = chunk.free
        if isinstance(held, memory.ManagedMemory):
            self.prefetch, self.advise = held.prefetch, held.advise


class MemoryPool(memory.MemoryPool):  # type: ignore[misc]
    def __init__(self, allocator: Allocator | None = None) -> None:
        allocator = allocator or memory._malloc
        self.has_fake_addresses = allocator in (memory._malloc, memory.malloc_managed)
        if not self.has_fake_addresses:
            library.samebits_note_unchecked(UNKNOWN_ALLOCATOR)
        super().__init__(fake_allocator(allocator) if self.has_fake_addresses else allocator)

    def try_malloc(self, size: int) -> Any:
        """None if the device is out of memory."""
        chunk = super().malloc(size)
        if not self.has_fake_addresses or not size:
            return chunk
        number, offset = divmod(chunk.ptr, 1 << OFFSET_BITS)
        try:
            with lock, relaxed_capture():
                return memory.MemoryPointer(PooledMemory(blocks[number].issue(offset, size), chunk.mem), 0)
        except runtime.CUDARuntimeError as error:
            if error.status != OUT_OF_MEMORY:
                raise
        del chunk
        self.free_all_blocks()
        return None

    def malloc(self, size: int) -> Any:
        pointer = self.try_malloc(size)
        if pointer is None:
            pointer = self.try_malloc(size)
        if pointer is None:
            raise memory.OutOfMemoryError(size, self.total_bytes(), self.get_limit())
        return pointer


class MemoryAsyncPool(memory.MemoryAsyncPool):  # type: ignore[misc]
    """CuPy's rounds each size up, and is left to deal with limits and failures."""

    def malloc(self, size: int) -> Any:
        if self.total_bytes() + size < self.get_limit():
            with contextlib.suppress(runtime.CUDARuntimeError):
                return memory.malloc_async(size)
        return super().malloc(size)
