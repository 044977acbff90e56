"""Follows values across the calls of the GPU's libraries: Numba, CuPy, PyCUDA and NVIDIA's bindings."""

import collections
import ctypes
import dataclasses
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from . import guards, host, inputs, origins, pairs, vocabulary
from .origins import Download, Origin, Source
from .values import ARRAY, DEVICE_ARRAY, NUMBER, SORTS, contents, digest, is_numeric, is_shared, owner, plain

MOST_ADDRESSES = 64
LARGEST_PROBED = 1 << 27  # a larger array is likely a mapped file
NUMBA_LAUNCHES = ("_LaunchConfiguration", "ForAll")

# Arrays whose address the program has asked for, by that address.
addresses: collections.OrderedDict[int, Any] = collections.OrderedDict()


def note_address(value: Any) -> Any:
    if SORTS[type(value)] == ARRAY:
        addresses[plain(value).ctypes.data] = weakref.ref(owner(value))
        if len(addresses) > MOST_ADDRESSES:
            addresses.popitem(last=False)
    return value


def unpacked(operands: Sequence[Any], depth: int = 2) -> Iterator[Any]:
    """The operands, with a kernel's tuple of arguments opened, and with arrays in the place of what stands for them."""
    for each in operands:
        kind = type(each)
        if kind in (tuple, list, dict) and len(each) <= MOST_ADDRESSES:
            yield from unpacked(list(each.values()) if kind is dict else each, depth - 1) if depth else ()
        elif kind.__name__ in ("In", "Out", "InOut"):  # Numba's and PyCUDA's
            yield from vars(each).values()
        elif addresses and kind in (int, ctypes.c_void_p):
            found = addresses.get(each if kind is int else each.value)
            yield found() if found else each
        else:
            yield each


def from_gpu(**fields: Any) -> Origin:
    return Origin(Source.GPU, Download(next(origins.clock)), **fields)


@dataclasses.dataclass
class DeviceCall:
    """What a call of a GPU library was given."""

    name: str
    is_elementwise: bool
    devices: list[Any]
    hosts: list[Any]
    targets: list[Any]  # the host arrays that it copies to
    digests: list[tuple[Any, inputs.Digest]]  # the others that are the CPU's, as they were


def start(name: str, operands: Sequence[Any], is_elementwise: bool = False) -> DeviceCall:
    origins.activity.progress += 1
    pairs.send_gathered()
    if guards.sleeping:
        guards.wake_all()
    values = list(unpacked(operands))
    devices = [each for each in values if SORTS[type(each)] == DEVICE_ARRAY]
    hosts = [each for each in values if SORTS[type(each)] == ARRAY and each.size]
    lowered = name.lower()
    is_download = name in vocabulary.DOWNLOADS or "dtoh" in lowered
    is_download |= lowered.startswith("cudamemcpy") and any(values[0] is each for each in hosts)
    call = DeviceCall(name, is_elementwise, devices, hosts, hosts if is_download else [], [])
    if not is_download and name not in vocabulary.FILLS and not name.endswith("_like"):
        for array in hosts:
            known = origins.marks.get(id(owner(array)))
            if (not known or known[1] is origins.ECHO) and is_numeric(array):
                before = inputs.note_upload(contents(array))
                is_a_part = is_shared(array) and array.nbytes < owner(array).nbytes
                call.digests.append((array, digest(contents(owner(array))) if is_a_part else before))
    return call


def has_digest(reference: Any, expected: inputs.Digest) -> bool:
    return digest(contents(reference())) == expected


def note_writes(call: DeviceCall) -> None:
    """A kernel may write any host array that it is given. Numba copies all of them back, the inputs too."""
    for array, before in call.digests:
        if is_shared(array):
            origins.mark(array, from_gpu(is_void=partial(has_digest, weakref.ref(owner(array)), before)))
        elif digest(plain(array)) != before:
            origins.mark(array, from_gpu())
        elif call.name in NUMBA_LAUNCHES and inputs.is_constant(plain(array)):
            origins.mark_object(owner(array), origins.ECHO)


def device_origin(call: DeviceCall, module: str) -> Origin | None:
    """Of the device array that the call returns; None for an ordinary result of the GPU."""
    if not call.devices:
        if call.hosts:
            is_the_cpus = not any(origins.is_from_gpu(origins.own_origin(each)) for each in call.hosts)
            return origins.UPLOADED if call.name in vocabulary.UPLOADS and is_the_cpus else None
        return origins.GENERATED[0] if "random" in module or call.name in ("arange", "linspace") else None
    found = [origins.own_origin(each) for each in call.devices]
    if all(each in origins.GENERATED for each in found) and (call.is_elementwise or call.name in vocabulary.TRANSFERS):
        steps = max(map(origins.GENERATED.index, found)) + call.is_elementwise
        return origins.GENERATED[steps] if steps < len(origins.GENERATED) else None
    origin = origins.merge(found)
    return origin if origin and origin.source == Source.GAP else None


def finish(call: DeviceCall, module: str, result: Any, gap: Origin | None) -> Any:
    """`gap` is the origin of the result if it is computed from a pair."""
    origin = gap or device_origin(call, module)
    is_generated = origin in origins.GENERATED
    sort = SORTS[type(result)]
    for array in call.devices:
        known = origins.own_origin(array)
        if known is origins.UPLOADED or (known in origins.GENERATED and (sort == ARRAY or array is result)):
            origins.unmark(array)
    if call.name not in vocabulary.UPLOADS and "htod" not in call.name.lower():
        note_writes(call)
    if sort == DEVICE_ARRAY:
        return origins.mark_object(result, origin) if origin else result

    downloaded = origin if origin and origin.source == Source.GAP else from_gpu()
    has_data = call.devices or (call.hosts and not call.name.endswith("_like"))
    for array in call.targets or ([result] if sort == ARRAY and has_data else []):
        is_readable = is_numeric(array) and array.size and not is_shared(array)
        if is_readable and (is_generated or inputs.was_uploaded(plain(array))):
            if is_generated:
                inputs.note_generated(plain(array))
            origins.mark_object(owner(array), origins.ECHO)
        else:
            origins.mark(array, downloaded)
    if has_data and call.name not in vocabulary.POSITIONS and (sort == NUMBER or type(result) in (list, tuple)):
        origins.touch(downloaded)
        return origins.mark(result, downloaded) if is_numeric(result) else result
    return result


class Probe:
    """Watches a call of a closed library. If it copies from the device, what it changes or returns is the GPU's."""

    def __init__(self, operands: Sequence[Any], is_given_addresses: bool) -> None:
        self.operands = operands
        self.downloads: int = host.library.samebits_download_count()
        values = [*unpacked(operands), *(each() for each in addresses.values() if is_given_addresses)]
        arrays = (
            each for each in values if SORTS[type(each)] == ARRAY and is_numeric(each) and each.size <= LARGEST_PROBED
        )
        self.digests = [(each, digest(contents(each))) for each in arrays]

    def has_downloaded(self) -> bool:
        count: int = host.library.samebits_download_count()
        return count != self.downloads

    def finish(self, result: Any) -> Any:
        start("", ())
        unchanged = []
        for array, before in self.digests:
            if digest(contents(array)) == before:
                inputs.note_upload(contents(array))
                unchanged.append(array)
            else:
                origins.mark(array, from_gpu())
        origin = from_gpu()
        for each in self.operands:
            if type(each).__name__ == "CArgObject":  # from ctypes.byref
                origins.mark(each._obj, origin)
        for each in result if type(result) is tuple else ():
            if not any(each is array for array in unchanged):
                origins.mark(each, origin)
        return result if type(result) is tuple else origins.mark(result, origin)
