"""What happens after an operator, a subscript or a store in instrumented code. A site stands for one in the source."""

import ast
import contextlib
from collections.abc import Sequence
from typing import Any

from . import devices, gaps, log, operands, origins, pairs, printing, source, vocabulary
from .host import LOGS_OPERATIONS, Kind, Pairing
from .operands import Operands
from .origins import Origin, Source, marks
from .source import Module
from .values import ARRAY, DEVICE_ARRAY, NUMBER, SORTS, np, owner, plain


class Site:
    def finish(self, values: Operands, result: Any, *wholes: Any) -> Any:
        """Returns the result, or an equal one with a mark. `wholes` are the arrays that the operands are elements of.

        The program's values can be anything, and it must run on whatever goes wrong with them here."""
        operands.end(values)
        try:
            return self.observe(values, result, wholes)
        except Exception:
            return result
        finally:
            values.reverse()  # a list frees its last item first, and Python the first operand

    def observe(self, values: Operands, result: Any, wholes: Sequence[Any]) -> Any:
        raise NotImplementedError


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
    return devices.finish(devices.start(name, values), "", result, gap)


class Operator(Site):
    def __init__(
        self, module: Module, node: Any, name: str, sides: Sequence[Any], is_in_index: bool = False, line: int = 0
    ) -> None:
        self.name, self.log, self.meeting = name, None, None
        self.spots: list[printing.Spot] = []
        if LOGS_OPERATIONS:
            self.log = log.Log(module.place(node), vocabulary.kind_of(name, True), name, not is_in_index)
        if name in ("sub", "truediv"):
            self.meeting = pairs.Meeting(module.place(node), module.as_written(list(sides)), Pairing.SUBTRACTED)
        elif name == "mod" and line:
            fields = sides[1].elts if isinstance(sides[1], ast.Tuple) else sides[1:]
            self.spots = [printing.Spot(module.place(each), each, (module.file, line)) for each in fields]

    def observe(self, values: Sequence[Any], result: Any, wholes: Sequence[Any]) -> Any:
        for value in values:
            if type(value) not in log.REAL or id(value) in marks:
                return self.observe_closely(values, result, wholes)
        if self.log:
            self.log.add(result, values)
        elif wholes and self.meeting:
            self.meeting.check_delivery(values)
        return result

    def observe_closely(self, values: Sequence[Any], result: Any, wholes: Sequence[Any]) -> Any:
        if type(values[0]) is str:
            for spot, value in zip(self.spots, values[-1] if type(values[-1]) is tuple else values[1:], strict=False):
                printing.show(spot, value)
            return result
        if type(result) in (list, tuple):  # its items keep their own marks
            return result
        origin = origins.merge(map(origins.origin_of, values))
        gap = None
        if self.meeting and not (origin and origin.source == Source.GAP):
            gap = gaps.of_difference(self.meeting, self.name, values, wholes)
        if SORTS[type(result)] == DEVICE_ARRAY:
            return on_device(self.name, values, result, gap)
        if gap:
            origins.touch(gap)
            return origins.mark(result, gap)
        origin = origins.after_use(origin, values)
        if self.log and not (origin and origin.source > Source.CPU):
            self.log.add(result, values)
        return derived(self.name, values, result, origin) if origin else result


class Update(Operator):
    """An augmented assignment. Its last two operands are the old value and the right side."""

    def keep_last(self, value: Any) -> Any:
        values = operands.current()
        if SORTS[type(values[-1])] == ARRAY:
            is_compared = self.meeting and any(origins.is_from_gpu(origins.own_origin(v)) for v in (values[-1], value))
            if is_compared or (self.log and self.log.sites.get(values[-1].dtype, True)):
                origin, values[-1] = origins.own_origin(values[-1]), plain(values[-1]).copy()
                origins.mark(values[-1], origin or origins.CPU)
        values.append(value)
        return value

    def finish_in_container(self, result: Any) -> Any:
        values = operands.current()
        with contextlib.suppress(Exception):
            result = self.observe(values[2:], result, ())
            note_store(values[0], result)
        del values[2], values[2]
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

    def order(self, value: Any, container: Any, key: Any) -> tuple[Any, ...]:
        """From the order in which Python evaluates them to that of `setitem`."""
        operands.current().extend((container, key, value))
        return container, key, value

    def observe(self, values: Operands, result: Any, wholes: Sequence[Any]) -> None:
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

    def observe(self, values: Operands, result: Any, wholes: Sequence[Any]) -> Any:
        container = values[0]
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
        self.name = name
        nodes = [
            each.args[0] if source.called_name(each) == "approx" and each.args else each
            for each in module.as_written(list(sides))
        ]
        self.meeting = pairs.Meeting(module.place(node), nodes, Pairing.TESTED)

    def observe(self, values: Operands, result: Any, wholes: Sequence[Any]) -> Any:
        first, second = values
        if type(first) in log.REAL and type(second) in log.REAL and id(first) not in marks and id(second) not in marks:
            if wholes and self.name in ("eq", "ne"):
                self.meeting.check_delivery(values)
            return result
        outcome = None
        if self.name in ("eq", "ne"):
            is_approximate = [type(each).__name__.startswith("Approx") for each in values]  # pytest's
            sides = [each.expected if is_it else each for each, is_it in zip(values, is_approximate, strict=True)]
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

    def __init__(self, module: Module, node: ast.FormattedValue, line: int) -> None:
        form = ast.dump(node.format_spec) if node.format_spec else ""
        self.spot = printing.Spot(module.place(node), node.value, (module.file, line), form)

    def show(self, value: Any) -> Any:
        with contextlib.suppress(Exception):
            printing.show(self.spot, value)
        return value
