"""A GPU result and a CPU result, from their meeting to the program's last test of them."""

import sys
from collections.abc import Sequence
from typing import Any

from . import host, inputs, origins
from .host import Judgement, Pairing, Precision
from .values import ARRAY, DEVICE_ARRAY, SORTS, extent, is_numeric, np, numbers, precision_of

MOST_GATHERED = 1 << 16
RESEMBLANCE = 0.1  # the largest typical relative gap between two sets of values that look alike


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
    sort = SORTS[type(value)]
    array = value if sort == DEVICE_ARRAY or (sort == ARRAY and is_numeric(value)) else numbers(value)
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
    values = gpu.ctypes.data, cpu.ctypes.data
    report(host.Pair(place, *encoded, pairing, judgement, precision, len(shape), shape, gpu.size, *values))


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
        return all(np.array_equal(a, b, equal_nan=True) for a, b in zip(self.doubles, other.doubles, strict=True))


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


def send_gathered() -> None:
    while gathering:
        gathering.pop(next(iter(gathering))).close()
