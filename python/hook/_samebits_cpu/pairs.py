"""Decides whether two values that the program brings together are a GPU result and a CPU result, and reports them."""

import ast
import collections
import dataclasses
import math
import sys
from collections.abc import Sequence
from typing import Any

from . import host, inputs, origins, source, summaries
from .host import Judgement, Pairing, Precision
from .origins import Origin, Source
from .values import ARRAY, DEVICE_ARRAY, NUMBER, SORTS, contents, extent, is_numeric, np, numbers, precision_of

MOST_GATHERED = 1 << 16
LARGEST_KEPT = 1 << 22  # of which several are kept, for the sake of a later test of the same values
MOST_DEVICE_READS = 16  # at one place
MOST_HOST_PAIRS = 4
RESEMBLANCE = 0.1  # the largest typical relative gap between two sets of values that look alike


def has_undelivered() -> bool:
    """Whether some kernel's result has not reached the host."""
    return not host.LOGS_OPERATIONS and host.checks.samebits_has_undelivered()


def read(value: Any) -> Any:
    """A value's numbers, or None. A CuPy array is copied as it lies, since `get` may launch a kernel."""
    if SORTS[type(value)] != DEVICE_ARRAY:
        return numbers(value)
    cupy = sys.modules.get("cupy")
    if not (cupy and isinstance(value, cupy.ndarray) and value.size):
        return None
    offset, size = extent(value)
    memory, stream = np.empty(size, np.uint8), cupy.cuda.get_current_stream()
    (value.data - offset).copy_to_host_async(memory.ctypes.data, size, stream)
    stream.synchronize()
    return numbers(np.ndarray(value.shape, value.dtype, memory, offset, value.strides))


def shape_of(value: Any) -> tuple[int, ...] | None:
    """Without its axes of length 1."""
    array = (
        value
        if SORTS[type(value)] == DEVICE_ARRAY or (SORTS[type(value)] == ARRAY and is_numeric(value))
        else numbers(value)
    )
    return None if array is None else tuple(length for length in getattr(array, "shape", (0,)) if length != 1)


def typical_gap(gpu: Any, cpu: Any) -> float:
    """The median of the relative gaps, where either value is not zero."""
    step = gpu.size // MOST_GATHERED + 1
    with np.errstate(all="ignore"):
        first, second = (np.asarray(each.flat[::step], np.complex128) for each in (gpu, cpu))
        scale = np.maximum(abs(first), abs(second))
        gaps = np.nan_to_num(abs(first - second) / scale, nan=1.0)[scale != 0]
    return float(np.median(gaps)) if gaps.size else 0.0


def as_doubles(gpu: Any, cpu: Any) -> list[Any]:
    """Copies of both, in one shape. A complex number becomes an axis of length 2."""
    sides = gpu, cpu.reshape(gpu.shape) if cpu.size == gpu.size else np.broadcast_to(cpu, gpu.shape)
    if "c" in (gpu.dtype.kind, cpu.dtype.kind):
        return [np.stack((each.real, each.imag), -1).astype(np.float64, order="C") for each in sides]
    return [each.astype(np.float64, order="C") for each in sides]


def as_floats(gpu: Any, cpu: Any, dtype: Any) -> tuple[Any, Any]:
    """Undoes a view as integers, unless they are too small to be the bits of normal numbers."""
    if abs(cpu.astype(np.float64)).max() < 2.0 ** np.finfo(dtype).nmant:
        return gpu, cpu
    return gpu.astype(f"u{dtype.itemsize}").view(dtype), cpu.astype(f"u{dtype.itemsize}").view(dtype)


def narrower(gpu: Any, cpu: Any) -> Precision:
    both = {precision_of(gpu.dtype), precision_of(cpu.dtype)}
    return max(both - {Precision.INTEGER}, default=Precision.INTEGER)


def send(
    place: host.Place,
    names: Sequence[str],
    pairing: Pairing,
    judgement: Judgement,
    precision: Precision,
    doubles: Sequence[Any],
    report: Any = host.checks.samebits_pair,
) -> None:
    gpu, cpu = doubles
    shape = gpu.shape if gpu.ndim <= host.MOST_DIMENSIONS else (gpu.size,)
    encoded = (name.encode(errors="replace") if names[0] != names[1] else None for name in names)
    report(
        host.Pair(
            place,
            *encoded,
            pairing,
            judgement,
            precision,
            len(shape),
            shape,
            gpu.size,
            gpu.ctypes.data,
            cpu.ctypes.data,
        )
    )


class Pair:
    """A pair is sent once it is confirmed. A difference confirms it only when the program takes its size."""

    def __init__(self, place: host.Place, names: Sequence[str], pairing: Pairing) -> None:
        self.place, self.names, self.pairing = place, names, pairing
        self.is_confirmed = False
        self.downloads: set[origins.Download] = set()
        # For each of the program's tests, how often it has failed. The latest test comes last.
        self.failures: dict[object, int] = {}
        self.has_tolerance = False

    @property
    def judgement(self) -> Judgement:
        if not self.failures:
            return Judgement.NONE
        return Judgement.REJECTED if next(reversed(self.failures.values())) else Judgement.ACCEPTED

    def judge(self, test: object, failures: int, has_tolerance: bool) -> None:
        """A test with a tolerance overrules one for equality, and otherwise the latest test counts."""
        before = self.judgement
        if has_tolerance or not self.has_tolerance:
            self.has_tolerance = has_tolerance
            self.failures[test] = self.failures.pop(test, 0) + failures
        if self.judgement != before or not self.is_confirmed:
            self.is_confirmed = True
            self.changed()

    def confirm(self) -> None:
        if not self.is_confirmed:
            self.is_confirmed = True
            self.changed()

    def changed(self) -> None:
        raise NotImplementedError

    def send(self, precision: Precision, doubles: Sequence[Any]) -> None:
        for download in self.downloads:
            download.is_paired = True
        send(self.place, self.names, self.pairing, self.judgement, precision, doubles)

    def resembles(self) -> bool:
        raise NotImplementedError

    def has_scale(self, divisor: Any) -> bool:
        """Whether dividing the difference by this array may give a relative error."""
        return True


class ArrayPair(Pair):
    def __init__(self, place: host.Place, names: Sequence[str], pairing: Pairing, gpu: Any, cpu: Any) -> None:
        super().__init__(place, names, pairing)
        self.precision, self.doubles = narrower(gpu, cpu), as_doubles(gpu, cpu)

    def changed(self) -> None:
        self.send(self.precision, self.doubles)

    def resembles(self) -> bool:
        return typical_gap(*self.doubles) <= RESEMBLANCE

    def has_scale(self, divisor: Any) -> bool:
        array = numbers(divisor)
        if array is None or array.size != self.doubles[0].size or self.resembles():
            return True
        sizes = [abs(each) for each in self.doubles]
        return any(typical_gap(abs(array), each) <= RESEMBLANCE for each in (*sizes, np.maximum(*sizes), sum(sizes)))

    def has_values_of(self, other: "ArrayPair") -> bool:
        return all(a.shape == b.shape and a.data == b.data for a, b in zip(self.bits(), other.bits(), strict=True))

    def bits(self) -> list[Any]:
        return [each.view(np.uint64) for each in self.doubles]


class GatheredPair(Pair):
    """The scalars that meet at one place, until the program next calls the GPU."""

    def __init__(self, place: host.Place, names: Sequence[str], pairing: Pairing, wholes: Sequence[Any]) -> None:
        super().__init__(place, names, pairing)
        self.gpu: list[Any] = []
        self.cpu: list[Any] = []
        self.wholes = wholes  # copies of the two arrays that the first scalars were elements of, if known
        self.is_computed = False  # whether the CPU's side is known to be more than an index or a parameter
        self.is_open = True

    def changed(self) -> None:
        if not self.is_open:
            self.close()

    def resembles(self) -> bool:
        return typical_gap(np.array(self.gpu[-1:]), np.array(self.cpu[-1:])) <= RESEMBLANCE

    def close(self) -> None:
        self.is_open = False
        gpu, cpu = numbers(self.gpu), numbers(self.cpu)
        if not self.is_confirmed or gpu is None or cpu is None:
            return
        if self.wholes and inputs.is_given(self.wholes[1], min(each.time for each in self.downloads)):
            return
        if gpu.size == 1 and not (self.judgement == Judgement.REJECTED and self.begins_wholes(gpu, cpu)):
            self.send(narrower(gpu, cpu), as_doubles(gpu.reshape(()), cpu))
            return
        is_a_search = cpu.size > 1 and (inputs.is_constant(cpu) or not self.is_computed)  # as in `if labels[i] == k`
        if (is_a_search and typical_gap(gpu, cpu) > RESEMBLANCE) or inputs.begins_an_input(cpu):
            return
        # A loop may stop at the first mismatch, or go on in its plain copy.
        if self.begins_wholes(gpu, cpu):
            is_whole_judged = self.judgement != Judgement.ACCEPTED or gpu.size == self.wholes[0].size
            if is_whole_judged or not self.covers_the_worst(gpu.size):
                gpu, cpu = self.wholes
                self.failures = self.failures if is_whole_judged else {}
        self.send(narrower(gpu, cpu), as_doubles(gpu, cpu))

    def begins_wholes(self, *parts: Any) -> bool:
        return bool(self.wholes) and all(
            np.array_equal(whole.flat[: part.size], part, equal_nan=True)
            for whole, part in zip(self.wholes, parts, strict=True)
        )

    def covers_the_worst(self, count: int) -> bool:
        """Whether the values after the first `count` are about as close as those, which the program accepted."""
        with np.errstate(all="ignore"):
            gaps = abs(self.wholes[0].astype(np.complex128) - self.wholes[1]).ravel()
        return bool(gaps[count:].max() <= 4 * gaps[:count].max())


gathering: dict[object, GatheredPair] = {}
recent: collections.deque[ArrayPair] = collections.deque(maxlen=4)


def send_gathered() -> None:
    while gathering:
        gathering.pop(next(iter(gathering))).close()


def is_cpu_result(value: Any, origin: Origin | None, node: ast.AST) -> bool:
    """As far as can be told without reading the value."""
    if origin is not None and (origin.source != Source.CPU or origin in origins.GENERATED):
        return False
    if type(value) in (list, tuple):
        return not all(map(origins.is_literal, value[: origins.ITEMS_SEARCHED]))
    return not (origins.is_literal(value) or source.is_given(node))


@dataclasses.dataclass
class Meeting:
    """A place in the source where two values come together."""

    place: host.Place
    nodes: Sequence[ast.AST]
    pairing: Pairing
    is_less_one: bool = False  # a ratio, as in `a / b - 1`
    device_reads: int = 0
    host_pairs: int = 0

    def find(self, values: Sequence[Any], wholes: Sequence[Any] = (), may_broadcast: bool = False) -> Pair | None:
        found = [origins.origin_of(each) for each in values]
        if not any(map(origins.is_from_gpu, found)):
            found = [origins.ON_DEVICE if each is origins.ECHO or each in origins.GENERATED else each for each in found]
        # The difference of a GPU result and some other array may be a result itself, such as a residual.
        found = [Origin(Source.GPU, o.download) if o and o.source == Source.GAP and o.download else o for o in found]
        sources = [origin and origin.source for origin in found]
        if all(each in (None, Source.CPU) for each in sources):
            self.check_delivery(values)
        if sources.count(Source.GPU) != 1:
            return None
        step = 1 if sources[0] == Source.GPU else -1
        (gpu, cpu), (gpu_origin, cpu_origin), nodes = values[::step], found[::step], self.nodes[::step]
        assert gpu_origin
        if not is_cpu_result(cpu, cpu_origin, nodes[1]) or summaries.are_of_result_and_input(gpu_origin, cpu_origin):
            return None
        if SORTS[type(gpu)] != NUMBER or SORTS[type(cpu)] != NUMBER:
            shapes = shape_of(gpu), shape_of(cpu)
            if shapes[0] is None or (shapes[0] != shapes[1] and not (may_broadcast and shapes[1] == ())):
                return None
            if DEVICE_ARRAY in (SORTS[type(gpu)], SORTS[type(cpu)]):
                self.device_reads += 1
                if self.device_reads > MOST_DEVICE_READS:
                    return None
            gpu, cpu = read(gpu), read(cpu)
            if gpu is None or cpu is None or not gpu.size:
                return None
            if gpu_origin.bits_of is not None and gpu.dtype.kind in "iu" and cpu.dtype.kind in "iu":
                gpu, cpu = as_floats(gpu, cpu, gpu_origin.bits_of)
            if gpu.size > 1:
                return self.pair_arrays(gpu, cpu, gpu_origin, cpu_origin, nodes)
            gpu, cpu = gpu.flat[0], cpu.flat[0]
        return self.gather(gpu, cpu, gpu_origin, cpu_origin, nodes, wholes[::step])

    def check_delivery(self, values: Sequence[Any]) -> None:
        """Where neither value came from the GPU, one of them may have been meant to."""
        if self.host_pairs >= MOST_HOST_PAIRS or not has_undelivered():
            return
        self.host_pairs += 1
        first, second = map(numbers, values)
        if first is None or second is None or shape_of(first) != shape_of(second) or not first.size:
            return
        if not any(map(source.is_given, self.nodes)):
            names, report = [source.text(node) for node in self.nodes], host.checks.samebits_host_pair
            send(
                self.place,
                names,
                self.pairing,
                Judgement.NONE,
                narrower(first, second),
                as_doubles(first, second),
                report,
            )

    def pair_arrays(self, gpu: Any, cpu: Any, origin: Origin, cpu_origin: Origin | None, nodes: Any) -> Pair | None:
        time = origin.download.time if origin.download else math.inf
        may_be_given = cpu_origin is not origins.UPLOADED and cpu.size > 1
        if may_be_given and inputs.is_given(cpu, time) and not inputs.are_both_generated(gpu, cpu):
            return None
        pair = ArrayPair(self.place, [source.text(node) for node in nodes], self.pairing, gpu, cpu)
        for earlier in recent:
            if earlier.has_values_of(pair):
                return earlier
        pair.downloads.update([origin.download] if origin.download else [])
        if gpu.size > LARGEST_KEPT:
            recent.clear()
        recent.append(pair)
        return pair

    def gather(self, gpu: Any, cpu: Any, origin: Origin, cpu_origin: Origin | None, nodes: Any, wholes: Any) -> Pair:
        pair = gathering.get(id(self))
        if pair is None:
            # Another test of the same two numbers is about the same pair.
            for earlier in gathering.values():
                if earlier.gpu[-1] is gpu and earlier.cpu[-1] is cpu:
                    return earlier
            are_alike = (
                wholes and all(SORTS[type(each)] == ARRAY for each in wholes) and wholes[0].shape == wholes[1].shape
            )
            copies = [contents(each).copy() for each in wholes] if are_alike else []
            pair = GatheredPair(self.place, [source.text(node) for node in nodes], self.pairing, copies)
            gathering[id(self)] = pair
        if len(pair.gpu) < MOST_GATHERED:
            pair.gpu.append(gpu)
            pair.cpu.append(cpu)
        pair.is_computed |= cpu_origin is not None or type(cpu) is not int
        pair.downloads.add(origin.download or origins.NO_DOWNLOAD)
        return pair
