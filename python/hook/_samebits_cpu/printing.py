"""Finds the pairs that a program only prints. They are matched when it ends, among the results that nothing tested.

Two printed values are a pair if they agree to several digits, or else if the program sets them out alike: in the same
statement or in neighbouring ones, in one format, with no other candidate for either.
"""

import ast
import collections
import dataclasses
import math
from typing import Any

from . import gaps, host, inputs, origins, pairs, source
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
    form: str = ""  # the format specification
    position: int = 0  # among the values of its call, or of its format
    deliveries_checked: int = 0


@dataclasses.dataclass(eq=False)
class Series:
    """What one spot has printed of one side's values."""

    spot: Spot
    origin: Origin | None
    values: list[Any] = dataclasses.field(default_factory=list)
    neighbours: set[tuple[str, int]] = dataclasses.field(default_factory=set)

    def is_beside(self, other: "Series") -> bool:
        return other.spot.statement in self.neighbours or self.spot.statement in other.neighbours


printed: dict[tuple[Spot, bool, tuple[int, ...]], Series] = {}  # by the spot, whether it is the GPU's, and the shape
statements: collections.deque[tuple[str, int]] = collections.deque(maxlen=NEIGHBOURS)
latest_on_host: collections.deque[tuple[Spot, Any]] = collections.deque(maxlen=2)


def check_output(spot: Spot, value: Any) -> None:
    """A host array that the program prints or saves may be one that a kernel's result was meant to reach."""
    if SORTS[type(value)] == ARRAY and value.flags.forc and not origins.is_from_gpu(origins.own_origin(value)):
        host.checks.samebits_host_output(spot.place, value.ctypes.data, value.nbytes)


def check_delivery(spot: Spot, value: Any) -> None:
    if spot.deliveries_checked >= pairs.MOST_HOST_PAIRS or not pairs.has_undelivered():
        return
    spot.deliveries_checked += 1
    check_output(spot, value)
    array = numbers(value)
    if array is not None and array.size <= LARGEST_ARRAY:
        for earlier, other in latest_on_host:
            pairs.Meeting(spot.place, (earlier.node, spot.node), Pairing.PRINTED).check_delivery((other, array))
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
    if not is_gpu:
        check_delivery(spot, value)
    if not is_gpu and not pairs.is_cpu_result(value, origin, spot.node):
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


def are_set_out_alike(gpu: Series, cpu: Series, values: Any) -> bool:
    assert gpu.origin
    is_parallel = gpu.spot.statement == cpu.spot.statement or gpu.spot.position == cpu.spot.position
    if not (gpu.is_beside(cpu) and is_parallel) or gpu.spot.form != cpu.spot.form or is_a_counter(values):
        return False
    if cpu.origin and cpu.origin.summary:
        return gpu.origin.summary in (None, cpu.origin.summary)
    is_from_array = values.ndim > 1 or cpu.origin is None
    if is_from_array:
        is_element = not isinstance(cpu.spot.node, ast.Name) and source.outline(gpu.spot.node) == source.outline(
            cpu.spot.node
        )
        return values.ndim > 1 or values.size > 1 or is_element
    return values.dtype.kind in "iu" or not is_round(values)


def gap_if_candidate(gpu: Series, cpu: Series) -> float | None:
    assert gpu.origin
    if len(gpu.values) != len(cpu.values) or pairs.is_summary_of_input(gpu.origin, cpu.origin):
        return None
    first, second = np.array(gpu.values), np.array(cpu.values)
    if first.size != second.size or object in (first.dtype, second.dtype):
        return None
    if (first.dtype.kind in "biu") != (second.dtype.kind in "biu"):
        return None
    if second.ndim == 1 and cpu.origin is None and inputs.are_in_an_input(second):
        return None
    gap = pairs.typical_gap(first, second)
    if gap <= AGREEMENT and (gpu.is_beside(cpu) or not is_round(second)):
        return gap
    return gap if are_set_out_alike(gpu, cpu, second) else None


def rank(gap: float, gpu: Series, cpu: Series) -> tuple[bool, ...]:
    """The lowest is the likeliest pair."""
    return gap > AGREEMENT, source.outline(gpu.spot.node) != source.outline(cpu.spot.node)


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
        if series.values and not (download and download.is_paired):
            sides[is_gpu].append(series)
    printed.clear()
    if not sides[True]:
        return

    with np.errstate(all="ignore"):
        found = [(gap_if_candidate(gpu, cpu), gpu, cpu) for gpu in sides[True] for cpu in sides[False]]
    candidates = sorted(
        ((rank(gap, *pair), gap, *pair) for gap, *pair in found if gap is not None), key=lambda each: each[:2]
    )
    while candidates:
        best, gap, gpu, cpu = candidates.pop(0)
        rivals = [each for each in candidates if each[2] is gpu or each[3] is cpu]
        if gap <= pairs.RESEMBLANCE or all(each[0] > best for each in rivals):
            send(gpu, cpu)
        candidates = [each for each in candidates if each[2] is not gpu and each[3] is not cpu]
