"""What happens at an operator, a subscript or a store in instrumented code. A site stands for one in the source.

`a + b` becomes `site.start(a, b)()`. What `start` returns does the addition and then tells the site, all in C. So no
frame of ours is on the stack while the program's operation runs, and its warnings and tracebacks are unchanged.
"""

import ast
import contextlib
import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import starmap
from typing import Any

from . import devices, gaps, log, meetings, origins, printing, source, vocabulary
from .host import LOGS_OPERATIONS, Kind, Pairing
from .origins import Origin, Source, marks
from .source import Module
from .values import ARRAY, DEVICE_ARRAY, NUMBER, REAL, SORTS, np, owner, plain

Step = Callable[[], Any]

BUILTIN_REALS = (float, int)
CALL = operator.methodcaller("__call__")
MOST_CPU_MARKS = 64  # at one site. Marks slow a loop, and only its last results could be printed.


class Site:
    def observe(self, values: list[Any], wholes: Sequence[Any], result: Any) -> Any:
        """Returns the result, or an equal one with a mark. The operands may be elements of the arrays `wholes`."""
        raise NotImplementedError

    def finish(self, values: list[Any], wholes: Sequence[Any], result: Any) -> Any:
        """The program's values can be anything, and it must run on whatever goes wrong with them here."""
        try:
            return self.observe(values, wholes, result)
        except Exception:
            return result
        finally:
            values.reverse()  # a list frees its last item first, and Python the first operand
            values.clear()

    def step(self, function: Any, values: list[Any], wholes: Sequence[Any] = ()) -> Step:
        return map(partial(self.finish, values, wholes), starmap(function, (values,))).__next__


def are_ordinary(first: Any, second: Any) -> bool:
    """Whether both are Python's own real numbers, with no marks. Their operators have no side effects."""
    return (
        type(first) in BUILTIN_REALS
        and type(second) in BUILTIN_REALS
        and not (id(first) in marks or id(second) in marks)
    )


def is_unmarked_real(value: Any) -> bool:
    return type(value) in REAL and id(value) not in marks


def is_unmarked_array(value: Any) -> bool:
    return SORTS[type(value)] == ARRAY and id(owner(value)) not in marks


def derived(name: str, values: Sequence[Any], result: Any, origin: Origin) -> Any:
    """Marks the result of an operation on the host."""
    if origin.source >= Source.GPU:
        if origin.pairs:
            origin = gaps.after(name, origin, values)
        origins.touch(origin)
    return origins.mark(result, origin)


def on_device(name: str, values: Sequence[Any], result: Any, gap: Origin | None = None) -> Any:
    """For an operator or a subscript of a device array."""
    origin = origins.merge(map(origins.origin_of, values))
    if not gap and origin and origin.pairs:
        gap = gaps.after(name, origin, values)
    return devices.finish(devices.start(name, values, name not in ("matmul", "getitem")), "", result, gap)


class Operator(Site):
    def __init__(
        self, module: Module, node: Any, name: str, sides: Sequence[Any], is_in_index: bool = False, line: int = 0
    ) -> None:
        self.name, self.log, self.meeting = name, None, None
        self.function = getattr(operator, name)
        self.cpu_marks = 0
        self.spots: list[printing.Spot] = []
        if LOGS_OPERATIONS:
            self.log = log.Log(module.place(node), vocabulary.kind_of(name, True), name, not is_in_index)
        if name in ("sub", "truediv"):
            self.meeting = meetings.Meeting(module.place(node), module.as_written(list(sides)), Pairing.SUBTRACTED)
        elif name == "mod" and line:
            fields = sides[1].elts if isinstance(sides[1], ast.Tuple) else sides[1:]
            self.spots = [printing.spot_of(module, each, line, index) for index, each in enumerate(fields)]

    def start(self, first: Any, second: Any, *wholes: Any) -> Step:
        if are_ordinary(first, second) and not wholes:
            try:
                result = self.function(first, second)
                if self.log:
                    self.log.add_real(result, first, second)
                return [result].pop
            except Exception:
                pass  # an error of the operation is raised again, from the program's own frame
        elif is_unmarked_real(first) and is_unmarked_real(second) and not wholes:  # NumPy's operators may warn
            return map(self.log_real, map(self.function, (first,), (second,)), (first,), (second,)).__next__
        return self.step(self.function, [first, second], wholes)

    def log_real(self, result: Any, first: Any, second: Any) -> Any:
        if self.log:
            with contextlib.suppress(Exception):
                self.log.add_real(result, first, second)
        return result

    def start_unary(self, operand: Any) -> Step:
        return self.step(self.function, [operand])

    def observe(self, values: list[Any], wholes: Sequence[Any], result: Any) -> Any:
        if type(values[0]) is str:
            for spot, value in zip(self.spots, values[-1] if type(values[-1]) is tuple else values[1:], strict=False):
                printing.show(spot, value)
            return result
        if type(result) in (list, tuple):  # its items keep their own marks
            return result
        origin = origins.merge(map(origins.origin_of, values))
        gap = (
            gaps.of_difference(self.meeting, self.name, values, wholes)
            if self.meeting and (origin or not LOGS_OPERATIONS)
            else None
        )
        if SORTS[type(result)] == DEVICE_ARRAY:
            return on_device(self.name, values, result, gap)
        if gap:
            origins.touch(gap)
            return origins.mark(result, gap)
        origin = origins.after_use(origin, values)
        if self.log and not (origin and origin.source > Source.CPU):
            self.log.add(result, values)
        if origin and origin.source == Source.CPU:
            self.cpu_marks += 1
            if self.cpu_marks > MOST_CPU_MARKS:
                return result
        return derived(self.name, values, result, origin) if origin else result


class Update(Operator):
    """An augmented assignment. `a[i] += b` becomes `site.fetch(a, i)()(b)()`, which keeps Python's order."""

    def __init__(self, module: Module, node: ast.AugAssign, name: str) -> None:
        super().__init__(module, node, name, (node.target, node.value))
        self.function = getattr(operator, "i" + name.rstrip("_"))
        is_item = isinstance(node.target, ast.Subscript)
        self.get: Any = operator.getitem if is_item else getattr
        self.put: Any = operator.setitem if is_item else setattr

    def step(self, function: Any, values: list[Any], wholes: Sequence[Any] = ()) -> Step:
        """An array changes in place, so its old values are copied if they will be needed."""
        if SORTS[type(values[0])] == ARRAY:
            with contextlib.suppress(Exception):
                found = [origins.own_origin(each) for each in values]
                is_compared = self.meeting and any(map(origins.is_from_gpu, found))
                if is_compared or (self.log and self.log.sites.get(values[0].dtype, True)):
                    before = [origins.mark(plain(values[0]).copy(), found[0] or origins.CPU), values[1]]
                    return map(partial(self.finish, before, ()), starmap(function, (values,))).__next__
        return super().step(function, values)

    def fetch(self, container: Any, key: Any) -> Step:
        with_old = partial(partial, self.start_in, container, key)
        return map(with_old, map(self.get, (container,), (key,))).__next__

    def start_in(self, container: Any, key: Any, old: Any, value: Any) -> Step:
        new = map(partial(self.finish_in, container), map(CALL, (self.start(old, value),)))
        return map(self.put, (container,), (key,), new).__next__

    def finish_in(self, container: Any, result: Any) -> Any:
        with contextlib.suppress(Exception):
            note_store(container, result)
        return result


def note_store(container: Any, value: Any) -> Origin | None:
    sort = SORTS[type(container)]
    if sort == DEVICE_ARRAY:
        devices.start("copy_to_device", (value,))
        origins.unmark(container)
    origin = origins.origin_of(value) if sort == ARRAY else None
    if origin and origin.source >= Source.GPU:
        origins.touch(origin)
        origins.mark(container, origins.merge((origin, origins.own_origin(container))) or origin)
    elif sort == ARRAY and id(owner(container)) in marks:
        origins.after_use(origins.own_origin(container), (container,))
    return origin


def is_everything(key: Any) -> bool:
    parts = key if type(key) is tuple else (key,)
    return all(each is ... or (type(each) is slice and each.start is each.stop is each.step is None) for each in parts)


class Store(Site):
    def __init__(self, module: Module, node: Any) -> None:
        self.log = log.Log(module.place(node), Kind.CONVERT, "astype") if LOGS_OPERATIONS else None

    def start(self, value: Any, container: Any, key: Any) -> Step:
        """The parameters are in the order in which Python evaluates them."""
        if is_unmarked_real(value) and is_unmarked_array(container) and container.dtype.char == "d":
            return partial(operator.setitem, container, key, value)
        return self.step(operator.setitem, [container, key, value])

    def observe(self, values: list[Any], wholes: Sequence[Any], result: Any) -> None:
        container, key, value = values
        if origins.is_from_gpu(note_store(container, value)) or SORTS[type(container)] != ARRAY:
            return
        if is_everything(key) and container.nbytes == owner(container).nbytes:
            origins.unmark(container)
        if self.log and container.dtype.char != "d" and self.log.sites.get(container.dtype, True):
            given = np.asarray(value)
            if given.dtype.kind == "f" and given.dtype != container.dtype and container.dtype.kind in "iuf":
                with np.errstate(all="ignore"):
                    self.log.add(given.astype(container.dtype), (given,))


class Part(Site):
    """A subscript, or an attribute such as `real`. The index has no bearing on the origin."""

    def start_item(self, container: Any, key: Any) -> Step:
        if type(container) is list and type(key) is int and id(container) not in marks and 0 <= key < len(container):
            item = container[key]
            if id(item) not in marks:
                return [item].pop
        elif is_unmarked_array(container):
            return partial(operator.getitem, container, key)
        return self.step(operator.getitem, [container, key])

    def start_attribute(self, container: Any, name: str) -> Step:
        return self.step(getattr, [container, name])

    def observe(self, values: list[Any], wholes: Sequence[Any], result: Any) -> Any:
        container, values = values[0], values[:1]
        if SORTS[type(container)] == DEVICE_ARRAY:
            return on_device("getitem", values, result)
        origin = origins.own_origin(container.base if type(container).__name__ == "flatiter" else container)
        if SORTS[type(result)] != ARRAY:
            origin = origins.after_use(origin, values)
        if origin is None:
            if id(result) in marks and SORTS[type(result)] == NUMBER and origins.is_from_gpu(marks[id(result)][1]):
                origins.touch(marks[id(result)][1])
            return result
        return derived("getitem", values, result, origin)


PART = Part()


class Comparison(Site):
    def __init__(self, module: Module, node: Any, name: str, sides: Sequence[Any]) -> None:
        self.name, self.function = name, getattr(operator, name)
        nodes = [
            each.args[0] if source.called_name(each) == "approx" and each.args else each
            for each in module.as_written(list(sides))
        ]
        self.meeting = meetings.Meeting(module.place(node), nodes, Pairing.TESTED)

    def start(self, first: Any, second: Any, *wholes: Any) -> Step:
        if are_ordinary(first, second) and not wholes:
            return [self.function(first, second)].pop
        return self.step(self.function, [first, second], wholes)

    def observe(self, values: list[Any], wholes: Sequence[Any], result: Any) -> Any:
        outcome = None
        if self.name in ("eq", "ne"):
            is_approximate = [type(each).__name__.startswith("Approx") for each in values]  # pytest's
            sides = [each.expected if is_it else each for each, is_it in zip(values, is_approximate, strict=True)]
            if wholes and type(values[0]) is bytes:  # a.tobytes() == b.tobytes()
                sides, wholes = list(wholes), ()
            outcome = gaps.Test(self.meeting, sides, wholes, any(is_approximate)).conclude(result, self.name == "eq")
        else:
            gaps.judge_by_bound(self, values)
        origin = outcome or origins.merge(map(origins.origin_of, values))
        origin = origins.after_use(origin, values)
        if origin and origin.pairs and not origin.is_count:
            origin = Origin(Source.GAP, pairs=origin.pairs, is_count=True)
        if SORTS[type(result)] == DEVICE_ARRAY:
            return on_device(self.name, values, result, origin if origin and origin.pairs else None)
        return derived(self.name, values, result, origin) if origin else result


class Field:
    """A replacement field of an f-string."""

    def __init__(self, module: Module, node: ast.FormattedValue, line: int, position: int) -> None:
        form = ast.dump(node.format_spec) if node.format_spec else ""
        self.spot = printing.spot_of(module, node.value, line, position, form)

    def show(self, value: Any) -> Any:
        with contextlib.suppress(Exception):
            printing.show(self.spot, value)
        return value
