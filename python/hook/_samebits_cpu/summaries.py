"""Notes how a scalar was made from an array. The same measure of the GPU's result and of its input, as in a check that
mass is conserved, is no pair."""

import dataclasses
from typing import Any, NamedTuple

from . import inputs, origins, vocabulary
from .origins import Origin, Source
from .values import contents, sample_digest


class Measured(NamedTuple):
    """An array that a function makes one number of."""

    size: int
    sample: inputs.Digest | None  # None if the array is the GPU's


def measure(array: Any) -> Measured:
    is_the_gpus = origins.is_from_gpu(origins.own_origin(array))
    return Measured(array.size, None if is_the_gpus else sample_digest(contents(array)))


def measured(origin: Origin, function: object, array: Measured | None) -> Origin:
    """A function that gets the CPU's array and gives the GPU's number is a port, and no measure."""
    if array is None or (origin.source == Source.GPU) != (array.sample is None):
        return origin
    return dataclasses.replace(origin, measure=(function, array.size), sample=array.sample)


def are_of_result_and_input(gpu: Origin, cpu: Origin | None) -> bool:
    if not (cpu and cpu.measure and gpu.measure and cpu.sample in inputs.samples):
        return False
    (function, size), (cpus_function, cpus_size) = gpu.measure, cpu.measure
    return function == cpus_function and (size == cpus_size or function not in vocabulary.REDUCTIONS_IN_PARTS)
