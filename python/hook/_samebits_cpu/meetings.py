"""Decides whether two values that the program brings together are a GPU result and a CPU result."""

import ast
import collections
import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from . import host, inputs, origins, source, summaries
from .host import Judgement, Pairing
from .origins import Origin, Source
from .pairs import (
    MOST_GATHERED,
    ArrayPair,
    GatheredPair,
    Pair,
    as_doubles,
    as_floats,
    gathering,
    narrower,
    read,
    send,
    shape_of,
)
from .values import ARRAY, DEVICE_ARRAY, NUMBER, SORTS, contents, numbers

LARGEST_KEPT = 1 << 22  # of which several are kept, for the sake of a later test of the same values
MOST_DEVICE_READS = 16  # at one place
MOST_HOST_PAIRS = 4

recent: collections.deque[ArrayPair] = collections.deque(maxlen=4)


def has_undelivered() -> bool:
    """Whether some kernel's result has not reached the host."""
    return not host.LOGS_OPERATIONS and host.checks.samebits_has_undelivered()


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
            names, doubles = [source.text(node) for node in self.nodes], as_doubles(first, second)
            report = host.checks.samebits_host_pair
            send(self.place, names, self.pairing, Judgement.NONE, narrower(first, second), doubles, report)

    def pair_arrays(self, gpu: Any, cpu: Any, origin: Origin, cpu_origin: Origin | None, nodes: Any) -> Pair | None:
        time = origin.download.time if origin.download else math.inf
        if cpu_origin is origins.UPLOADED:
            if inputs.upload_time(cpu) == math.inf:  # a kernel has been given its address, and has changed it
                return None
        elif cpu.size > 1 and inputs.is_given(cpu, time) and not inputs.are_both_generated(gpu, cpu):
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
