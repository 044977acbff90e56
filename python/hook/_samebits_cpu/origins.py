"""Remembers where the program's values come from. A mark belongs to an object, and an array's to its memory's owner."""

import dataclasses
import enum
import itertools
import marshal
import math
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from .values import ARRAY, DEVICE_ARRAY, NUMBER, OTHER, SEQUENCE, SORTS, owner

FIRST_SWEEP = 1 << 14
ITEMS_SEARCHED = 8  # of a list, for a mark
MOST_PAIRS = 8  # behind one value
SMALL_INTS = range(-5, 257)  # Python has one object for each


class Source(enum.IntEnum):
    """The result of an operation has the highest source of its operands."""

    CPU = 0  # computed by a loop or from an array. The CPU's other values have no mark.
    ECHO = 1  # a download that holds only an input. It is the GPU's result, unless the CPU code goes on to use it.
    CLOCK = 2
    GPU = 3
    GAP = 4  # computed from the difference of a pair, or from a test of it


@dataclasses.dataclass(eq=False)
class Download:
    """An occasion on which values came from the GPU."""

    time: int
    is_paired: bool = False


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class Origin:
    source: Source
    download: Download | None = None
    pairs: tuple[Any, ...] = ()  # those whose gap this value grows with
    summary: str | None = None  # the library's function that made this scalar out of an array, such as "sum"
    measure: tuple[object, int] | None = None  # the last function that did, be it the user's, and the array's size
    sample: tuple[int, int] | None = None  # that array's sample_digest, if it was the CPU's
    is_ratio: bool = False  # a gap that is 1 where the two agree
    is_count: bool = False  # a gap that is the outcome of a test, or computed from it
    bits_of: Any = None  # a floating-point dtype whose values the program has viewed as integers
    is_void: Callable[[], bool] | None = None  # whether the kernel that was given this array has left it as it was


CPU, ECHO, CLOCK, ON_DEVICE, GAP = (Origin(source) for source in Source)
UPLOADED = Origin(Source.CPU)  # a device array that holds the CPU's values, and that nothing has used yet
# A device array of random numbers or a range, by how many elementwise operations have followed. It is likely an input.
GENERATED = tuple(Origin(Source.CPU) for _ in range(8))
NO_DOWNLOAD = Download(sys.maxsize)
clock = itertools.count(1)  # orders uploads and downloads


class Activity:
    """What instrumented code has met so far."""

    __slots__ = ("latest", "progress", "touches")

    def __init__(self) -> None:
        self.touches = 0  # operations on values from the GPU
        self.latest = ON_DEVICE  # the origin of the last of them
        self.progress = 0  # calls of the GPU, and operations logged


activity = Activity()

# By id: the object or a weak reference to it, and its origin. Numbers and lists allow no weak references.
marks: dict[int, tuple[Any, Origin]] = {}
next_sweep = FIRST_SWEEP
literals = {id(math.pi), id(math.e), id(math.tau)}  # the ids of the numbers written in the user's code
computed_small_ints: set[int] = set()


def is_from_gpu(origin: Origin | None) -> bool:
    return origin is not None and origin.source >= Source.GPU


def own_origin(value: Any) -> Origin | None:
    sort = SORTS[type(value)]
    entry = marks.get(id(owner(value) if sort == ARRAY else value))
    if entry and entry[1].is_void:
        if entry[1].is_void():
            unmark(value)
            return None
        mark(value, dataclasses.replace(entry[1], is_void=None))
        return own_origin(value)
    return entry[1] if entry else ON_DEVICE if sort == DEVICE_ARRAY else None


def origin_of(value: Any, depth: int = 2) -> Origin | None:
    """A list or a tuple also has the origin of its items."""
    origin = own_origin(value)
    if origin is None and depth and type(value) in (list, tuple):
        return merge(origin_of(item, depth - 1) for item in value[:ITEMS_SEARCHED] + value[-1:])
    return origin


def merge(origins: Iterable[Origin | None]) -> Origin | None:
    merged = None
    for origin in origins:
        if origin is None or origin is merged:
            continue
        if merged is None or origin.source > merged.source:
            merged = origin
        elif origin.source == merged.source:
            if new := tuple(pair for pair in origin.pairs if pair not in merged.pairs):
                merged = dataclasses.replace(merged, pairs=(merged.pairs + new)[-MOST_PAIRS:])
            elif origin.download and (not merged.download or origin.download.time > merged.download.time):
                merged = origin
    return merged


def touch(origin: Origin) -> None:
    activity.touches += 1
    activity.latest = origin


def sweep() -> None:
    """Drops the objects that only their marks keep alive."""
    global next_sweep
    for key, entry in list(marks.items()):
        if type(entry[0]) is not weakref.ref and sys.getrefcount(entry[0]) <= 2:
            marks.pop(key, None)
    next_sweep = max(FIRST_SWEEP, 2 * len(marks))


def distinct_copy(number: int) -> int:
    """marshal does not look for a shared object when a number comes in the format of a long one."""
    digits = abs(number).to_bytes(2, "little") if number else b""
    size = (number > 0) - (number < 0)
    copy: int = marshal.loads(b"l" + size.to_bytes(4, "little", signed=True) + digits)
    return copy


def mark_number(number: Any, origin: Origin) -> Any:
    if type(number) is int and number in SMALL_INTS:
        if origin.source < Source.GPU:
            computed_small_ints.add(number)
            return number
        number = distinct_copy(number)
        if number is number + 0:
            return number
    elif id(number) in literals:
        return number
    marks[id(number)] = (number, origin)
    if len(marks) > next_sweep:
        sweep()
    return number


def is_iterator(value: Any) -> bool:
    return hasattr(type(value), "__next__")


def mark_object(value: Any, origin: Origin) -> Any:
    key, drop = id(value), marks.pop
    marks[key] = (weakref.ref(value, lambda _: drop(key, None)), origin)
    return value


def mark(value: Any, origin: Origin) -> Any:
    """Returns the value, or an equal one that the program must use in its place."""
    sort = SORTS[type(value)]
    if sort == NUMBER:
        return mark_number(value, origin)
    if origin.source < Source.GPU:
        return value
    if sort == SEQUENCE or (sort == OTHER and not type(value).__weakrefoffset__ and is_iterator(value)):
        if value:
            marks[id(value)] = (value, origin)
    elif sort == ARRAY or (type(value).__weakrefoffset__ and not callable(value)):
        mark_object(owner(value) if sort == ARRAY else value, origin)
    return value


def unmark(value: Any) -> Any:
    marks.pop(id(owner(value) if SORTS[type(value)] == ARRAY else value), None)
    return value


def after_use(origin: Origin | None, operands: Iterable[Any]) -> Origin | None:
    """The origin of what the host computes from the operands, given the one that they have together."""
    if origin is not ECHO:
        return origin
    for each in operands:
        if own_origin(each) is ECHO:
            unmark(each)
    return None


def is_literal(number: Any) -> bool:
    return id(number) in literals and not (type(number) is int and number in computed_small_ints)
