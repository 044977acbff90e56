"""What happens at a call in instrumented code.

`f(x)` becomes `site.run(site.choose(f)(x))()`. The user's own functions are called there and then. For any other,
`choose` gives a stand-in that only takes the arguments, and the last parentheses make the call, as for an operator.
"""

import contextlib
from collections.abc import Sequence
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

from . import callees, guards, log, origins, sites, summaries, vocabulary
from .callees import Callee, Role
from .host import LOGS_OPERATIONS
from .library_calls import LibraryCall, Written
from .origins import Source
from .values import ARRAY, NUMBER, SORTS, is_numeric

MOST_MEASURES = 64  # at one site
MOST_WAKES = guards.BUSY_BUDGET // 4  # or two blocks could wake each other for ever
NOTHING = object()
CONTAINERS = (list, dict, set, tuple, str)


def is_scalar_function(callee: Callee, receiver: Any) -> bool:
    """Whether it has no side effects on Python's own real numbers."""
    is_builtin = callee.module == "builtins" and receiver is None and callee.name in vocabulary.NUMERIC_BUILTINS
    return is_builtin or (callee.module == "math" and callee.name not in vocabulary.TESTS)


class Pending(NamedTuple):
    """A call that is yet to be made."""

    call: sites.Step
    observer: LibraryCall | None


class Call(sites.Site):
    def __init__(self, written: Written) -> None:
        self.written = written
        self.measures_left, self.wakes_left = MOST_MEASURES, MOST_WAKES
        # What has been called here before, for the sake of speed in loops over scalars.
        self.users_module: object = NOTHING
        self.scalar_function: Any = NOTHING
        self.scalar_callee: Any = None
        self.scalar_log: log.Log | None = None
        # Of the latest call, if it was of the user's own function.
        self.function_id = 0
        self.first_array: summaries.Measured | None = None

    def choose(self, function: Any) -> Any:
        self.function_id, self.first_array = 0, None
        if function is self.scalar_function:
            return self.call_on_scalars
        if type(function) is FunctionType and function.__module__ is self.users_module:
            self.function_id = id(function)
            return function
        try:
            callee, receiver = callees.identify(function)
        except Exception:
            return function
        if callee.role == Role.USERS:
            self.function_id, self.users_module = callees.identity(function), callee.module
            return function
        if self.scalar_function is NOTHING and is_scalar_function(callee, receiver):
            self.scalar_function, self.scalar_callee = function, callee
            if LOGS_OPERATIONS:
                self.scalar_log = self.written.log_for(callee.name, vocabulary.kind_of(callee.name, True))
            return self.call_on_scalars
        is_of_a_container = type(receiver) in CONTAINERS and callee.name not in vocabulary.PRINTS
        if is_of_a_container or function is range or not callable(function):
            return function
        return partial(self.take, function, callee, receiver)

    def pass_argument(self, argument: Any) -> Any:
        """The user's function that gets it may be asleep."""
        if not self.function_id:
            return argument
        if guards.sleeping and self.wakes_left and origins.is_from_gpu(origins.origin_of(argument)):
            self.wakes_left -= 1
            guards.wake_all()
        if self.measures_left and not self.first_array and SORTS[type(argument)] == ARRAY and is_numeric(argument):
            self.measures_left -= 1
            with contextlib.suppress(Exception):
                self.first_array = summaries.measure(argument)
        return argument

    def take(self, function: Any, callee: Callee, receiver: Any, /, *arguments: Any, **keywords: Any) -> Pending:
        observer = None
        with contextlib.suppress(Exception):
            if function is zip or function is enumerate:
                arguments = tuple(map(guards.with_marked_items, arguments))
            elif callee.name in vocabulary.PRINTS and (
                type(receiver) in (str, type(None)) or callee.module == "logging"
            ):
                self.written.show([*arguments, *keywords.values()])
            else:
                observer = LibraryCall(self.written, function, callee, receiver, arguments, keywords)
        return Pending(partial(function, *arguments, **keywords), observer)

    def call_on_scalars(self, /, *arguments: Any, **keywords: Any) -> Any:
        if not keywords and 0 < len(arguments) <= 2 and sites.are_ordinary(arguments[0], arguments[-1]):
            try:
                result = self.scalar_function(*arguments)
                if self.scalar_log:
                    self.scalar_log.add_real(result, *arguments)
                return result
            except Exception:
                pass  # an error of the function is raised again, from the program's own frame
        return self.take(self.scalar_function, self.scalar_callee, None, *arguments, **keywords)

    def run(self, pending: Any, *wholes: Any) -> sites.Step:
        if type(pending) is not Pending:
            return [self.returned(pending) if self.first_array else pending].pop
        if pending.observer is None:
            return pending.call
        return map(partial(self.finish, [pending.observer], wholes), map(sites.CALL, (pending.call,))).__next__

    def returned(self, result: Any) -> Any:
        origin = origins.own_origin(result) if SORTS[type(result)] == NUMBER else None
        if origin and origin.source in (Source.CPU, Source.GPU):
            return origins.mark(result, summaries.measured(origin, self.function_id, self.first_array))
        return result

    def observe(self, values: list[Any], wholes: Sequence[Any], result: Any) -> Any:
        return values[0].finish(result, wholes)
