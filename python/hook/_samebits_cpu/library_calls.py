"""Follows values through a call of code that is not instrumented: a library's, or the user's that Numba compiles."""

import ast
import dataclasses
import functools
import itertools
from collections.abc import Sequence
from types import GeneratorType
from typing import Any

from . import (
    callees,
    devices,
    gaps,
    inputs,
    log,
    meetings,
    origins,
    printing,
    sites,
    source,
    summaries,
    vocabulary,
)
from .callees import Callee, Role
from .host import LOGS_OPERATIONS, Kind, Pairing
from .origins import Origin, Source, activity
from .values import ARRAY, DEVICE_ARRAY, NUMBER, SORTS, contents, is_numeric, np, numbers, owner, plain, sample_digest

MOST_PROBES = 8  # calls in a row at one place that are watched in vain for a use of the GPU
LAZY = (GeneratorType, map, filter)
SCALAR_MODULES = ("builtins", "math", "cmath", "_operator")


class Written:
    """A call in the source."""

    def __init__(self, module: source.Module, node: ast.Call, is_in_index: bool, line: int) -> None:
        self.module, self.node, self.is_in_index, self.line = module, node, is_in_index, line
        arguments = [each.value if isinstance(each, ast.Starred) else each for each in node.args]
        self.nodes: list[ast.AST] = module.as_written(arguments + [each.value for each in node.keywords])
        starred = (index for index, each in enumerate(node.args) if isinstance(each, ast.Starred))
        self.first_starred = next(starred, len(self.nodes))
        self.logs: dict[tuple[str, Kind], log.Log] = {}
        self.probes_left = MOST_PROBES

    @functools.cached_property
    def spots(self) -> list[printing.Spot]:
        return [printing.spot_of(self.module, each, self.line, index) for index, each in enumerate(self.nodes)]

    @functools.cached_property
    def meetings(self) -> dict[Pairing, meetings.Meeting]:
        sides = (self.nodes * 2)[:2] if self.first_starred else self.nodes[:1] * 2  # one may stand for both
        return {pairing: meetings.Meeting(self.module.place(self.node), sides, pairing) for pairing in Pairing}

    def show(self, arguments: Sequence[Any]) -> None:
        named, starred = self.spots[: self.first_starred], self.spots[self.first_starred :][:1]
        for spot, value in zip(itertools.chain(named, itertools.cycle(starred)), arguments, strict=False):
            printing.show(spot, value)

    def log_for(self, name: str, kind: Kind) -> log.Log:
        if (name, kind) not in self.logs:
            self.logs[name, kind] = log.Log(self.module.place(self.node), kind, name, not self.is_in_index)
        return self.logs[name, kind]


def is_part_of(result: Any, values: Sequence[Any]) -> bool:
    if SORTS[type(result)] != ARRAY:
        return any(result is each for each in values)
    return any(SORTS[type(each)] == ARRAY and owner(each) is owner(result) for each in values)


class LibraryCall:
    """It is made just before the call, and finished just after."""

    test: gaps.Test | None = None
    device_call: devices.DeviceCall | None = None
    probe: devices.Probe | None = None
    pause: log.Pause | None = None
    target: Any = None  # a host array that the call writes
    samples: Sequence[tuple[Any, Any]] = ()  # of the CPU's arrays, which compiled code may fill with the GPU's values

    def __init__(
        self, written: Written, function: Any, callee: Callee, receiver: Any, positional: Sequence[Any], keywords: Any
    ) -> None:
        self.written, self.function, self.callee, self.name = written, function, callee, callee.name
        has_numbers = SORTS[type(receiver)] in (NUMBER, ARRAY, DEVICE_ARRAY) or id(receiver) in origins.marks
        self.values = [*((receiver,) if has_numbers else ()), *positional, *keywords.values()]
        is_on_device = callee.role == Role.GPU or any(SORTS[type(each)] == DEVICE_ARRAY for each in self.values)
        if not is_on_device:
            self.find_target(positional, keywords)
        # What only moves values has the origin of the array that they are in, and not of an index or a shape.
        self.origin = origins.merge(map(origins.origin_of, self.values[: 1 if self.name in vocabulary.MOVES else None]))
        self.touches = activity.touches
        if len(self.values) > 1:
            self.start_test()
        if is_on_device:
            operands = [] if self.name in vocabulary.TESTS else self.values  # what a test uploads is no input
            self.device_call = devices.start(self.name, operands, callee.is_ufunc)
        else:
            self.start_on_host()

    def find_target(self, positional: Sequence[Any], keywords: dict[str, Any]) -> None:
        """The target's old values count only where it is also an operand, and then the log needs a copy."""
        inputs_end = self.function.nin if self.callee.is_ufunc else len(positional)
        if self.name in vocabulary.OVERWRITES:
            self.target = self.values.pop(0)
        elif self.name == "at" and self.callee.module == "numpy":
            self.target = self.values[0]
        elif "out" in keywords:
            self.target = self.values.pop(list(keywords).index("out") - len(keywords))
        elif len(positional) > inputs_end:
            self.target = self.values.pop(inputs_end)
        if SORTS[type(self.target)] != ARRAY:
            self.target = None
        elif LOGS_OPERATIONS and not origins.own_origin(self.target):
            self.values = [plain(each).copy() if is_part_of(each, [self.target]) else each for each in self.values]

    def start_test(self) -> None:
        """For the tests that raise."""
        if self.name in vocabulary.BOUNDS:
            gaps.judge_by_bound(self.written, self.values[:2])
        elif self.name.startswith("assert") and self.name in vocabulary.TESTS:
            self.test = self.new_test(())
            self.test.judge(1)  # taken back if it does not raise

    def new_test(self, wholes: Sequence[Any]) -> gaps.Test:
        meeting = self.written.meetings[Pairing.TESTED]
        return gaps.Test(meeting, self.values[:2], wholes, self.name in vocabulary.CLOSENESS)

    def start_on_host(self) -> None:
        if self.callee.role in (Role.COMPILED, Role.FOREIGN):  # which may log their own operations
            log.flush()
        if self.name in vocabulary.SAVES:
            for each in self.values:
                printing.check_output(self.written.spots[0], each)
                inputs.note_saved(each)
        if origins.is_from_gpu(self.origin):
            self.pause = log.Pause()
            if self.callee.role == Role.COMPILED:
                arrays = (each for each in self.values if SORTS[type(each)] == ARRAY and not origins.own_origin(each))
                self.samples = [(each, sample_digest(contents(each))) for each in arrays if is_numeric(each)]
        if self.callee.role == Role.FOREIGN and self.written.probes_left:
            self.written.probes_left -= 1
            self.probe = devices.Probe(self.values, is_given_addresses=self.name == callees.C_FUNCTION)

    def finish(self, result: Any, wholes: Sequence[Any]) -> Any:
        self.pause = None
        origin = self.origin
        if self.callee.role == Role.CLOCK:
            return origins.mark(result, origins.CLOCK)
        if self.probe and self.probe.has_downloaded():
            self.written.probes_left = MOST_PROBES
            return self.probe.finish(result)
        gap = self.compare(result, wholes) if len(self.values) > 1 else None
        if self.device_call:
            if not gap and origin and origin.pairs:
                gap = gaps.after(self.name, origin, self.values)
            return devices.finish(self.device_call, self.callee.module, result, gap)
        if gap:
            origins.touch(gap)
            return origins.mark(result, gap)
        if self.name in vocabulary.POSITIONS:
            is_a_count = self.name == "len" and type(self.values[0]) is list and origin is None
            return origins.mark(result, origins.CPU) if is_a_count else result
        if activity.touches != self.touches and any(type(each) in LAZY for each in self.values):
            origin = origins.merge((origin, activity.latest))
        elif self.name in vocabulary.LOADS:
            origin = inputs.origin_of_loaded(result)
        elif origin is origins.ECHO:
            origin = None if self.name in vocabulary.COPIES else origins.after_use(origin, self.values)
        if origin and origin.source > Source.CPU:
            return self.pass_on(result, origin)
        return self.note_cpu_result(result, origin)

    def compare(self, result: Any, wholes: Sequence[Any]) -> Origin | None:
        """The origin of the result, if the call holds a pair together."""
        name, sides = self.name, self.values[:2]
        if self.test:
            self.test.judge(-1)
        elif self.target is not None and is_part_of(self.target, sides):  # one side has been overwritten
            return None
        elif name in vocabulary.TESTS:
            return self.new_test(wholes).conclude(result, name not in ("ne", "not_equal"))
        elif name in vocabulary.DIFFERENCES or name in vocabulary.RATIOS:
            return gaps.of_difference(self.written.meetings[Pairing.SUBTRACTED], name, sides, wholes)
        elif origins.is_from_gpu(self.origin) and not self.device_call and SORTS[type(sides[0])] == ARRAY:
            # Code that we cannot see into, such as a distance, makes one number out of two arrays that look alike.
            is_a_measure = SORTS[type(result)] == NUMBER or type(result) in (bool, np.bool_)
            if is_a_measure and name not in vocabulary.AGGREGATES:
                return gaps.of_distance(self.written.meetings[Pairing.SUBTRACTED], name, sides)
        return None

    def pass_on(self, result: Any, origin: Origin) -> Any:
        for array, sample in self.samples:
            if sample_digest(contents(array)) != sample:
                origins.mark(array, origin)
        if self.target is not None:
            sites.derived(self.name, self.values, self.target, origin)
        if self.name in vocabulary.FILLS or self.name in ("empty", "empty_like"):
            return result
        if self.name == "view" and SORTS[type(result)] == ARRAY and self.values[0].dtype.kind == "f":
            return origins.mark(result, dataclasses.replace(origin, bits_of=self.values[0].dtype))
        if is_part_of(result, self.values):
            if origin.pairs:
                gaps.after(self.name, origin, self.values)
            return result
        if type(result) is tuple and not all(SORTS[type(each)] == NUMBER for each in result[:2]):
            for each in result:  # such as several arrays, some of them operands
                if not is_part_of(each, self.values):
                    origins.mark(each, origin)
            return result
        is_shallow = type(result) in (list, tuple) and type(self.values[0]) in (list, tuple, *LAZY)
        if is_shallow and not origins.own_origin(self.values[0]):  # its items keep their own marks
            return result
        if origin.source == Source.GPU and self.is_summary(result):
            origin = self.summarised(origin)
        return sites.derived(self.name, self.values, result, origin)

    def is_summary(self, result: Any) -> bool:
        return (
            SORTS[type(result)] == NUMBER
            and self.name not in vocabulary.COPIES
            and self.name not in vocabulary.CONVERSIONS
            and any(SORTS[type(each)] != NUMBER and (is_numeric(each) or type(each) in LAZY) for each in self.values)
        )

    def summarised(self, origin: Origin) -> Origin:
        name = vocabulary.SUMMARIES.get(self.name, self.name) if self.callee.role == Role.NUMERIC else None
        arrays = (summaries.measure(each) for each in self.values if SORTS[type(each)] == ARRAY and is_numeric(each))
        origin = dataclasses.replace(origin, summary=name)
        return summaries.measured(origin, name or callees.identity(self.function), next(arrays, None))

    def note_cpu_result(self, result: Any, origin: Origin | None) -> Any:
        if self.target is not None and self.target.nbytes == owner(self.target).nbytes:
            origins.unmark(self.target)
        if SORTS[type(result)] == ARRAY and is_numeric(result) and self.written.nodes:
            if self.name in vocabulary.FILLS and ("full" not in self.name or origins.is_literal(self.values[1])):
                inputs.note_fill(plain(result))
            elif self.name in vocabulary.ARRAY_MAKERS and source.is_given(self.written.nodes[0]):
                inputs.note_literal(plain(result))
            elif self.callee.module.startswith("numpy.random"):
                inputs.note_upload(plain(result))
        if LOGS_OPERATIONS and self.callee.role in (Role.NUMERIC, Role.FOREIGN) and self.computes(result):
            self.log(self.target if result is None else result)
        if self.is_summary(result):
            origin = self.summarised(origins.CPU)
        elif self.callee.role == Role.COMPILED:
            origin = origins.CPU
        return origins.mark(result, origin) if origin else result

    def computes(self, result: Any) -> bool:
        if self.name in vocabulary.ARRAY_MAKERS:
            given = numbers(self.values[0])
            return given is not None and given.dtype != result.dtype
        if self.callee.module == "builtins":
            return self.name in vocabulary.NUMERIC_BUILTINS
        return self.name not in vocabulary.COPIES and self.name not in vocabulary.OVERWRITES

    def log(self, result: Any) -> None:
        name, module = self.name, self.callee.module
        if name in vocabulary.EXTREMES and (module != "builtins" or len(self.values) == 1):
            kind = Kind.AGGREGATE
        else:
            kind = vocabulary.kind_of(name, self.callee.is_ufunc or module in SCALAR_MODULES)
        count = 0 if kind == Kind.AGGREGATE else 1 if kind == Kind.CONVERT else 2
        for each in result if isinstance(result, tuple) else (result,):
            self.written.log_for(name, kind).add(each, (self.values[1:] if name == "where" else self.values)[:count])
