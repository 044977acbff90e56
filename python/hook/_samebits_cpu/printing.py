"""Finds the pairs that a program only prints. They are matched when it ends, among the results that nothing tested.

Two printed values are a pair if they agree to several digits, or else if the program sets them out alike: in the same
statement or in neighbouring ones, in one format, with no other candidate for either.
"""

import ast
import collections
import dataclasses
import itertools
import math
from typing import Any

from . import gaps, host, inputs, meetings, origins, pairs, source, summaries
from .host import Judgement, Pairing
from .origins import Origin, Source
from .values import ARRAY, DEVICE_ARRAY, NUMBER, SORTS, np, numbers

MOST_SERIES = 256
MOST_VALUES = 1 << 12  # scalars in a series
MOST_ARRAYS, LARGEST_ARRAY = 4, 1 << 22
NEIGHBOURS = 3  # statements that print numbers, the current one included
AGREEMENT = 1e-3
ROUND_DIGITS = 4


@dataclasses.dataclass(eq=False)
class Spot:
    """Where the source prints or formats a value."""

    place: host.Place
    node: ast.AST
    statement: tuple[str, int]
    position: int  # among the values of its call, or of its format
    form: str  # the format specification
    deliveries_checked: int = 0


def spot_of(module: source.Module, node: ast.AST, line: int, position: int, form: str = "") -> Spot:
    """`line` is the statement's first."""
    return Spot(module.place(node), node, (module.file, line), position, form)


@dataclasses.dataclass(eq=False)
class Series:
    """What one spot has printed of one side's values."""

    spot: Spot
    origin: Origin | None
    values: list[Any] = dataclasses.field(default_factory=list)
    neighbours: set[tuple[str, int]] = dataclasses.field(default_factory=set)

    def is_of_an_input(self) -> bool:
        return not (self.origin or np.ndim(self.values[0])) and inputs.are_in_an_input(np.array(self.values))

    def is_beside(self, other: "Series") -> bool:
        return other.spot.statement in self.neighbours or self.spot.statement in other.neighbours


printed: dict[tuple[Spot, bool, tuple[int, ...]], Series] = {}  # by the spot, whether it is the GPU's, and the shape
statements: collections.deque[tuple[str, int]] = collections.deque(maxlen=NEIGHBOURS)
latest_on_host: collections.deque[tuple[Spot, Any]] = collections.deque(maxlen=2)


def check_output(spot: Spot, value: Any) -> None:
    """A host array that the program prints or saves may be one that a kernel's result was meant to reach."""
    is_the_hosts = SORTS[type(value)] == ARRAY and not origins.is_from_gpu(origins.own_origin(value))
    if is_the_hosts and value.flags.forc and meetings.has_undelivered():
        host.checks.samebits_host_output(spot.place, value.ctypes.data, value.nbytes)


def check_delivery(spot: Spot, value: Any) -> None:
    if spot.deliveries_checked >= meetings.MOST_HOST_PAIRS or not meetings.has_undelivered():
        return
    spot.deliveries_checked += 1
    check_output(spot, value)
    array = numbers(value)
    if array is not None and array.size <= LARGEST_ARRAY:
        for earlier, other in latest_on_host:
            if earlier is not spot or array.ndim:
                meetings.Meeting(spot.place, (earlier.node, spot.node), Pairing.PRINTED).check_delivery((other, array))
        latest_on_host.append((spot, array.copy()))


def show(spot: Spot, value: Any) -> None:
    shape = () if SORTS[type(value)] == NUMBER else pairs.shape_of(value)
    if shape is None or math.prod(shape) > LARGEST_ARRAY:
        return
    origin = origins.origin_of(value)
    if origin and origin.source == Source.GAP:
        gaps.confirm(origin)
        return
    is_gpu = origins.is_from_gpu(origin)
    if not is_gpu and origin is not origins.CLOCK:
        check_delivery(spot, value)
    if not is_gpu and not meetings.is_cpu_result(value, origin, spot.node):
        return
    key = (spot, is_gpu, shape)
    if key not in printed and len(printed) >= MOST_SERIES:
        return
    series = printed.setdefault(key, Series(spot, origin))
    if spot.statement not in statements:
        statements.append(spot.statement)
    series.neighbours.update(statements)
    is_slow = shape or SORTS[type(value)] == DEVICE_ARRAY
    if len(series.values) >= (MOST_ARRAYS if is_slow else MOST_VALUES):
        return
    if SORTS[type(value)] == NUMBER:
        series.values.append(value)
        return
    array = pairs.read(value)
    if array is not None and array.size and (is_gpu or not shape or not inputs.is_given(array, math.inf)):
        series.values.append(array.copy() if shape else array.flat[0])


def is_round(values: Any) -> bool:
    """Like a parameter, or a simulated time."""
    return all(math.isclose(each, float(f"{each:.{ROUND_DIGITS}g}"), rel_tol=1e-9) for each in abs(values).flat[:8])


def is_a_counter(values: Any) -> bool:
    return values.ndim == 1 and values.size > 2 and np.allclose(np.diff(values), values[1] - values[0], atol=0)


def have_one_outline(gpu: Series, cpu: Series) -> bool:
    return source.outline(gpu.spot.node) == source.outline(cpu.spot.node)


def are_set_out_alike(gpu: Series, cpu: Series, values: Any) -> bool:
    assert gpu.origin
    is_parallel = gpu.spot.statement == cpu.spot.statement or gpu.spot.position == cpu.spot.position
    if not (gpu.is_beside(cpu) and is_parallel) or gpu.spot.form != cpu.spot.form or is_a_counter(values):
        return False
    if not isinstance(cpu.spot.node, ast.Name) and source.is_within(cpu.spot.node, gpu.spot.node):
        return False
    if cpu.origin and cpu.origin.summary:
        return gpu.origin.summary in (None, cpu.origin.summary)
    if values.ndim > 1:
        return True
    if cpu.origin is None:  # it may be a parameter, unless it is an element of an array
        is_near = not is_round(values) and pairs.typical_gap(np.array(gpu.values), values) <= pairs.RESEMBLANCE
        return values.size > 1 or is_near or (not isinstance(cpu.spot.node, ast.Name) and have_one_outline(gpu, cpu))
    return values.dtype.kind in "iu" or not is_round(values)


def gap_if_candidate(gpu: Series, cpu: Series) -> float | None:
    assert gpu.origin
    if len(gpu.values) != len(cpu.values) or summaries.are_of_result_and_input(gpu.origin, cpu.origin):
        return None
    first, second = np.array(gpu.values), np.array(cpu.values)
    if first.size != second.size or object in (first.dtype, second.dtype):
        return None
    if (first.dtype.kind in "biu") != (second.dtype.kind in "biu"):
        return None
    gap = pairs.typical_gap(first, second)
    if gap <= AGREEMENT and (gpu.is_beside(cpu) or not is_round(second)):
        return gap
    return gap if are_set_out_alike(gpu, cpu, second) else None


@dataclasses.dataclass(eq=False)
class Candidate:
    rank: tuple[bool, bool]  # the lowest is the likeliest
    gap: float
    gpu: Series
    cpu: Series


def send(gpu: Series, cpu: Series) -> None:
    names = [source.text(each.spot.node) for each in (gpu, cpu)]
    are_scalars = not np.ndim(gpu.values[0]) and len(gpu.values) > 1
    sides = [[np.array(each.values)] if are_scalars else map(np.asarray, each.values) for each in (gpu, cpu)]
    for first, second in zip(*sides, strict=True):
        doubles = pairs.as_doubles(first, second)
        pairs.send(gpu.spot.place, names, Pairing.PRINTED, Judgement.NONE, pairs.narrower(first, second), doubles)


def send_printed() -> None:
    sides: dict[bool, list[Series]] = {True: [], False: []}
    for (_, is_gpu, _), series in printed.items():
        download = series.origin and series.origin.download
        if series.values and not (download and download.is_paired) and not series.is_of_an_input():
            sides[is_gpu].append(series)
    printed.clear()
    if not sides[True]:
        return

    candidates = []
    with np.errstate(all="ignore"):
        for gpu, cpu in itertools.product(sides[True], sides[False]):
            if (gap := gap_if_candidate(gpu, cpu)) is not None:
                candidates.append(Candidate((gap > AGREEMENT, not have_one_outline(gpu, cpu)), gap, gpu, cpu))
    candidates.sort(key=lambda each: (each.rank, each.gap))
    while candidates:
        best = candidates.pop(0)
        rivals = [each for each in candidates if each.gpu is best.gpu or each.cpu is best.cpu]
        if best.gap <= pairs.RESEMBLANCE or all(each.rank > best.rank for each in rivals):
            send(best.gpu, best.cpu)
        candidates = [each for each in candidates if each not in rivals]
