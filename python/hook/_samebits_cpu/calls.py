"""What happens at a call in instrumented code.

`f(x)` becomes `site.run(site.choose(f)(x))()`. The user's own functions are called there and then. For any other,
`choose` gives a stand-in that only takes the arguments, and the last parentheses make the call, as for an operator.
"""

import ast
import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Sequence
from types import GeneratorType, MethodType
from typing import Any, NamedTuple

from . import callees, devices, gaps, guards, inputs, log, origins, pairs, printing, sites, source, vocabulary
from .callees import Callee, Role
from .host import LOGS_OPERATIONS, Kind, Pairing
from .origins import Origin, Source, activity
from .values import ARRAY, DEVICE_ARRAY, NUMBER, SORTS, contents, is_numeric, np, numbers, owner, plain, sample_digest

MOST_PROBES = 8  # calls in a row at one place that are watched in vain for a use of the GPU
MOST_MEASURES = 64
LAZY = (GeneratorType, map, filter)
CONTAINERS = (list, dict, set, tuple, str)
SCALAR_MODULES = ("builtins", "math", "cmath", "_operator")


@dataclasses.dataclass(slots=True)
class Note:
    """What is known of a call before it runs."""

    callee: Callee
    values: list[Any]  # the receiver, if it holds numbers, and the arguments
    origin: Origin | None
    touches: int
    target: Any = None  # a host array that it writes
    test: gaps.Test | None = None
    device_call: devices.DeviceCall | None = None
    probe: devices.Probe | None = None
    pause: log.Pause | None = None
    samples: Sequence[tuple[Any, Any]] = ()  # of the CPU's arrays that compiled code may fill with the GPU's values


@dataclasses.dataclass(slots=True)
class Pending:
    """A call that is yet to be made."""

    call: Any
    note: Note | None


class Measured(NamedTuple):
    """An array that a function makes one number of."""

    size: int
    sample: inputs.Digest | None  # None if it is the GPU's

    @staticmethod
    def of(array: Any) -> "Measured":
        is_the_gpus = origins.is_from_gpu(origins.own_origin(array))
        return Measured(array.size, None if is_the_gpus else sample_digest(contents(array)))


def measured(origin: Origin, function: object, array: Measured | None) -> Origin:
    if array is None or (origin.source == Source.GPU) != (array.sample is None):
        return origin
    return dataclasses.replace(origin, measure=(function, array.size), sample=array.sample)


def is_part_of(result: Any, values: Sequence[Any]) -> bool:
    if SORTS[type(result)] != ARRAY:
        return any(result is each for each in values)
    return any(SORTS[type(each)] == ARRAY and owner(each) is owner(result) for each in values)


class Call(sites.Site):
    def __init__(self, module: source.Module, node: ast.Call, nodes: list[Any], is_in_index: bool, line: int) -> None:
        self.module, self.node, self.is_in_index, self.line = module, node, is_in_index, line
        self.nodes: list[ast.AST] = module.as_written(nodes)
        self.first_starred = next((i for i, each in enumerate(node.args) if isinstance(each, ast.Starred)), len(nodes))
        self.logs: dict[tuple[str, Kind], log.Log] = {}
        self.probes_left, self.measures_left, self.wakes_left = MOST_PROBES, MOST_MEASURES, guards.BUSY_BUDGET // 4
        # Of the latest call.
        self.is_to_users, self.function_id = False, 0
        self.first_array: Measured | None = None

    @functools.cached_property
    def spots(self) -> list[printing.Spot]:
        return [
            printing.Spot(self.module.place(each), each, (self.module.file, self.line), position=i)
            for i, each in enumerate(self.nodes)
        ]

    @property
    def sides(self) -> list[ast.AST]:
        """The first two arguments, which may both be in one that is starred."""
        return (self.nodes * 2)[:2] if self.first_starred else self.nodes[:1] * 2

    @functools.cached_property
    def tested(self) -> pairs.Meeting:
        return pairs.Meeting(self.module.place(self.node), self.sides, Pairing.TESTED)

    @functools.cached_property
    def subtracted(self) -> pairs.Meeting:
        return pairs.Meeting(self.module.place(self.node), self.sides, Pairing.SUBTRACTED)

    def choose(self, function: Any) -> Any:
        try:
            callee, receiver = callees.identify(function)
        except Exception:
            return function
        self.is_to_users, self.first_array = callee.role == Role.USERS, None
        self.function_id = id(function.__func__ if type(function) is MethodType else function)
        is_plain = type(receiver) in CONTAINERS and callee.name not in vocabulary.PRINTS
        if self.is_to_users or is_plain or function is range or not callable(function):
            return function
        return functools.partial(self.take, function, callee, receiver)

    def pass_argument(self, argument: Any) -> Any:
        """The user's function that gets it may be asleep. Two blocks must not wake each other for ever, though."""
        if not self.is_to_users:
            return argument
        if guards.sleeping and self.wakes_left and origins.is_from_gpu(origins.origin_of(argument)):
            self.wakes_left -= 1
            guards.wake_all()
        if self.measures_left and not self.first_array and SORTS[type(argument)] == ARRAY and is_numeric(argument):
            self.measures_left -= 1
            self.first_array = Measured.of(argument)
        return argument

    def take(self, function: Any, callee: Callee, receiver: Any, /, *arguments: Any, **keywords: Any) -> Pending:
        note = None
        if function is zip or function is enumerate:
            arguments = tuple(map(guards.with_marked_items, arguments))
        else:
            with contextlib.suppress(Exception):
                note = self.prepare(function, callee, receiver, arguments, keywords)
        return Pending(functools.partial(function, *arguments, **keywords), note)

    def run(self, pending: Any, *wholes: Any) -> sites.Step:
        if type(pending) is not Pending:  # it is the result
            origin = origins.own_origin(pending) if self.first_array and SORTS[type(pending)] == NUMBER else None
            if origin and origin.source in (Source.CPU, Source.GPU):
                pending = origins.mark(pending, measured(origin, self.function_id, self.first_array))
            return [pending].pop
        if pending.note is None:
            return pending.call  # type: ignore[no-any-return]
        return map(functools.partial(self.finish, [pending.note], wholes), map(sites.CALL, (pending.call,))).__next__

    def prepare(
        self, function: Any, callee: Callee, receiver: Any, positional: Sequence[Any], keywords: dict[str, Any]
    ) -> Note | None:
        name, arguments = callee.name, [*positional, *keywords.values()]
        if name in vocabulary.PRINTS and (receiver is None or type(receiver) is str or "logging" in callee.module):
            spots = itertools.chain(
                self.spots[: self.first_starred], itertools.cycle(self.spots[self.first_starred :][:1])
            )
            for spot, value in zip(spots, arguments, strict=False):
                printing.show(spot, value)
            return None

        has_numbers = SORTS[type(receiver)] in (NUMBER, ARRAY, DEVICE_ARRAY) or id(receiver) in origins.marks
        given = [receiver, *arguments] if has_numbers else arguments
        is_on_device = callee.role == Role.GPU or any(SORTS[type(each)] == DEVICE_ARRAY for each in given)
        if is_on_device and name in vocabulary.POSITIONS and callee.module == "builtins":
            return None
        if name in vocabulary.SAVES and pairs.has_undelivered():
            for each in given:
                printing.check_output(self.spots[0], each)
        # What only moves values has the origin of the array that they are in, and not of an index or a shape.
        sources = given[:1] if name in vocabulary.MOVES else given
        note = Note(callee, given, origins.merge(map(origins.origin_of, sources)), activity.touches)
        if len(arguments) > 1:
            self.prepare_test(note, arguments[:2])
        if is_on_device:
            note.device_call = devices.start(name, [] if note.test and note.test.pairs else given)
        elif origins.is_from_gpu(note.origin):
            note.pause = log.Pause()
            if callee.role == Role.COMPILED:
                arrays = (each for each in given if SORTS[type(each)] == ARRAY and not origins.own_origin(each))
                note.samples = [(each, sample_digest(contents(each))) for each in arrays if is_numeric(each)]
        if callee.role == Role.FOREIGN and not is_on_device and self.probes_left:
            self.probes_left -= 1
            note.probe = devices.Probe(given, is_given_addresses=name == "_FuncPtr")
        if "out" in keywords:
            note.target = keywords["out"]
        elif name in ("copyto", "fill") or (name == "at" and callee.module == "numpy"):
            note.target = given[0]
        elif callee.is_ufunc and len(positional) > function.nin:
            note.target = positional[function.nin]
        if SORTS[type(note.target)] == ARRAY and not is_on_device:
            self.prepare_target(note, function)
        return note

    def prepare_test(self, note: Note, sides: list[Any]) -> None:
        name = note.callee.name
        if name in vocabulary.BOUNDS:
            gaps.judge_by_bound(self, sides)
        elif name.startswith("assert") and name in vocabulary.CLOSENESS | vocabulary.EQUALITY:
            note.test = gaps.Test(self.tested, sides, (), name in vocabulary.CLOSENESS)
            note.test.judge(1)  # taken back if it does not raise

    def prepare_target(self, note: Note, function: Any) -> None:
        """The target's old values count only where it is also an operand, and then the log needs them."""
        count = function.nin if note.callee.is_ufunc else None
        if count is not None:
            note.values = note.values[:count]
        elif note.callee.name != "at":
            note.values = [each for each in note.values if each is not note.target]
        note.origin = origins.merge(map(origins.origin_of, note.values))
        if LOGS_OPERATIONS and note.origin is None:
            note.values = [plain(each).copy() if is_part_of(each, [note.target]) else each for each in note.values]

    def observe(self, values: list[Any], wholes: Sequence[Any], result: Any) -> Any:
        note: Note = values[0]
        note.pause = None
        callee, origin = note.callee, note.origin
        if callee.role == Role.CLOCK:
            return origins.mark(result, origins.CLOCK) if SORTS[type(result)] == NUMBER else result
        if note.probe and note.probe.has_downloaded():
            self.probes_left = MOST_PROBES
            return note.probe.finish(result)
        gap = self.compare(note, result, wholes) if len(note.values) > 1 else None
        if note.device_call:
            if not gap and origin and origin.pairs:
                gap = gaps.after(callee.name, origin, note.values)
            return devices.finish(note.device_call, callee.module, result, gap)
        if gap:
            origins.touch(gap)
            return origins.mark(result, gap)
        if activity.touches != note.touches and any(type(each) in LAZY for each in note.values):
            origin = origins.merge((origin, activity.latest))
        if callee.name in vocabulary.POSITIONS:
            is_a_count = callee.name == "len" and type(note.values[0]) is list and origin is None
            return origins.mark(result, origins.CPU) if is_a_count else result
        if origin is origins.ECHO:
            origin = note.origin = None if callee.name in vocabulary.COPIES else origins.after_use(origin, note.values)
        if origin and origin.source > Source.CPU:
            return self.pass_on(note, result, origin)
        return self.note_cpu_result(note, result)

    def compare(self, note: Note, result: Any, wholes: Sequence[Any]) -> Origin | None:
        """The origin of the result, if the call holds a pair together."""
        name, sides = note.callee.name, note.values[:2]
        if note.test:
            note.test.judge(-1)
        elif note.target is not None:
            return None
        elif name in vocabulary.CLOSENESS or name in vocabulary.EQUALITY:
            test = gaps.Test(self.tested, sides, wholes, name in vocabulary.CLOSENESS)
            return test.conclude(result, name not in ("ne", "not_equal"))
        elif name in ("sub", "subtract", "truediv", "divide"):
            return gaps.of_difference(self.subtracted, name, sides, wholes)
        elif origins.is_from_gpu(note.origin) and not note.device_call and SORTS[type(sides[0])] == ARRAY:
            # Code that we cannot see into, such as a distance, makes one number out of two arrays that look alike.
            is_summary = SORTS[type(result)] == NUMBER or type(result) in (bool, np.bool_)
            pair = self.subtracted.find(sides) if is_summary and name not in vocabulary.AGGREGATES else None
            if pair and (name in vocabulary.DISTANCES or pair.resembles()):
                pair.confirm()
                return Origin(Source.GAP, pairs=(pair,)) if name in vocabulary.DISTANCES else origins.GAP
        return None

    def pass_on(self, note: Note, result: Any, origin: Origin) -> Any:
        name = note.callee.name
        for array, sample in note.samples:
            if sample_digest(contents(array)) != sample:
                origins.mark(array, origin)
        if SORTS[type(note.target)] == ARRAY:
            sites.derived(name, note.values, note.target, origin)
        if name in vocabulary.FILLS or name == "empty_like":
            return result
        if name == "view" and SORTS[type(result)] == ARRAY and note.values[0].dtype.kind == "f":
            return origins.mark(result, dataclasses.replace(origin, bits_of=note.values[0].dtype))
        if origin.source == Source.GPU and self.is_summary(note, result):
            origin = self.summarised(origin, note)
        if not is_part_of(result, note.values):
            if type(result) is tuple and not is_numeric(result):  # such as several arrays, some of them operands
                for each in result:
                    if not is_part_of(each, note.values):
                        origins.mark(each, origin)
                return result
            is_shallow = type(result) in (list, tuple) and type(note.values[0]) in (list, tuple, *LAZY)
            if is_shallow and not origins.own_origin(note.values[0]):  # its items keep their own marks
                return result
            return sites.derived(name, note.values, result, origin)
        if origin.pairs:
            gaps.after(name, origin, note.values)
        return result

    def is_summary(self, note: Note, result: Any) -> bool:
        return (
            SORTS[type(result)] == NUMBER
            and note.callee.name not in vocabulary.COPIES | vocabulary.CONVERSIONS
            and any(SORTS[type(each)] != NUMBER and (is_numeric(each) or type(each) in LAZY) for each in note.values)
        )

    def summarised(self, origin: Origin, note: Note) -> Origin:
        name = vocabulary.SUMMARIES.get(note.callee.name, note.callee.name)
        is_library = note.callee.role == Role.NUMERIC
        origin = dataclasses.replace(origin, summary=name if is_library else None)
        arrays = [each for each in note.values if SORTS[type(each)] == ARRAY and is_numeric(each)]
        return measured(origin, name if is_library else self.function_id, Measured.of(arrays[0]) if arrays else None)

    def note_cpu_result(self, note: Note, result: Any) -> Any:
        callee = note.callee
        if SORTS[type(note.target)] == ARRAY and note.target.nbytes == owner(note.target).nbytes:
            origins.unmark(note.target)
        if SORTS[type(result)] == ARRAY and result.dtype.kind in "biufc" and self.nodes:
            if callee.name in vocabulary.FILLS and ("full" not in callee.name or origins.is_literal(note.values[1])):
                inputs.note_fill(plain(result))
            elif callee.name in vocabulary.ARRAY_MAKERS and source.is_given(self.nodes[0]):
                inputs.note_literal(plain(result))
        if LOGS_OPERATIONS and callee.role in (Role.NUMERIC, Role.FOREIGN):
            self.log(note, note.target if result is None else result)
        if self.is_summary(note, result):
            return origins.mark(result, self.summarised(origins.CPU, note))
        origin = origins.CPU if callee.role == Role.COMPILED else note.origin
        return origins.mark(result, origin) if origin else result

    def log(self, note: Note, result: Any) -> None:
        callee, values = note.callee, note.values
        name = callee.name
        if name in vocabulary.ARRAY_MAKERS:
            given = numbers(values[0])
            if given is None or given.dtype == result.dtype:
                return
        elif (
            name in vocabulary.COPIES
            or name in ("copyto", "fill")
            or (callee.module == "builtins" and name not in vocabulary.NUMERIC_BUILTINS)
        ):
            return
        if name in vocabulary.EXTREMES and (callee.module != "builtins" or len(values) == 1):
            kind = Kind.AGGREGATE
        else:
            kind = vocabulary.kind_of(name, callee.is_ufunc or callee.module in SCALAR_MODULES)
        if (name, kind) not in self.logs:
            self.logs[name, kind] = log.Log(self.module.place(self.node), kind, name, not self.is_in_index)
        count = 0 if kind == Kind.AGGREGATE else 1 if kind == Kind.CONVERT else 2
        for each in result if isinstance(result, tuple) else (result,):
            self.logs[name, kind].add(each, (values[1:] if name == "where" else values)[:count])
