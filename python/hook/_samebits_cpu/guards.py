"""Each loop body, function body and comprehension exists twice, instrumented and plain, and a guard chooses.

A guard goes to sleep, so that the plain copy runs, once its block has used up a budget. That bounds the cost of a hot
loop. Guards wake for a few runs whenever values from the GPU may be on their way to them.
"""

import functools
import itertools
from typing import Any

from . import origins
from .origins import activity
from .values import ARRAY, NUMBER, SEQUENCE, SORTS

# In operations, which a block's size turns into runs.
IDLE_BUDGET = 1 << 11  # for runs that meet nothing from the GPU
BUSY_BUDGET = 1 << 15  # for those that do
RUNS_AFTER_WAKING = 2

sleeping: set["Guard"] = set()


class Guard:
    __slots__ = ("busy_runs", "idle_runs", "is_awake", "progress", "touches")

    def __init__(self) -> None:
        self.is_awake = True
        self.idle_runs = self.busy_runs = self.progress = self.touches = 0

    def set_size(self, operations: int) -> None:
        self.idle_runs = IDLE_BUDGET // (operations + 1) + RUNS_AFTER_WAKING
        self.busy_runs = BUSY_BUDGET // (operations + 1) + RUNS_AFTER_WAKING

    def count_run(self) -> bool:
        """Whether this run is instrumented. One that calls the GPU is slow anyway, and the log has its own bound."""
        if self.progress == activity.progress:
            if self.touches == activity.touches:
                self.idle_runs -= 1
            else:
                self.busy_runs -= 1
            if self.idle_runs < 0 or self.busy_runs < 0:
                self.is_awake = False
                sleeping.add(self)
        self.progress, self.touches = activity.progress, activity.touches
        return self.is_awake

    def wake(self) -> None:
        if not self.is_awake:
            sleeping.discard(self)
            self.idle_runs = max(self.idle_runs, RUNS_AFTER_WAKING)
            self.busy_runs = max(self.busy_runs, RUNS_AFTER_WAKING)
            self.is_awake = True

    def enter(self, iterable: Any) -> Any:
        self.wake()
        return with_marked_items(iterable)


def wake_all() -> None:
    for guard in list(sleeping):
        guard.wake()


def mark_item(origin: origins.Origin, item: Any) -> Any:
    origins.touch(origin)
    return origins.mark(item, origin)


def with_marked_items(iterable: Any) -> Any:
    """Iterating gives new objects, which need the mark of what they come from."""
    sort = SORTS[type(iterable)]
    if type(iterable).__name__ == "flatiter":
        origin = origins.own_origin(iterable.base)
    elif sort == SEQUENCE or (sort == ARRAY and iterable.ndim) or origins.is_iterator(iterable):
        origin = origins.own_origin(iterable)
    else:
        return iterable
    if origin is None or origin is origins.ECHO:
        origins.after_use(origin, (iterable,))
        return iterable
    items = iter(iterable)
    return itertools.chain(map(functools.partial(mark_item, origin), itertools.islice(items, BUSY_BUDGET)), items)


class Variable:
    """One that a loop assigns. The loop may end in its plain copy, so the last value's origin is restored after it."""

    __slots__ = ("origin",)

    def __init__(self) -> None:
        self.origin = origins.CPU

    def assigned(self, value: Any) -> Any:
        is_unmarked = type(value) in (float, int) and id(value) not in origins.marks
        self.origin = origins.CPU if is_unmarked else origins.own_origin(value) or origins.CPU
        return value

    def restore(self, value: Any) -> bool:
        """Whether the variable must be assigned `marked(value)`. Another thread may be writing it, so that is rare."""
        is_unmarked = SORTS[type(value)] in (NUMBER, ARRAY) and origins.own_origin(value) is None
        return is_unmarked and self.marked(value) is not value

    def marked(self, value: Any) -> Any:
        return origins.mark(value, self.origin)
