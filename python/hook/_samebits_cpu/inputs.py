"""Recognises, by their values, the arrays that are no CPU result: the GPU's inputs, its saved results, and literals."""

import math
from typing import Any

from . import origins
from .values import ARRAY, SORTS, contents, digest, is_numeric, np, owner, plain, sample_digest

MOST_DIGESTS = 1 << 16
MOST_COPIES, LONGEST_COPY = 128, 1 << 15
LONGEST_LITERAL = 1 << 12

Digest = tuple[int, int]

given: dict[Digest, int] = {}  # when each was first uploaded, or drawn at random; 0 for a literal
generated: set[Digest] = set()
samples: set[Digest] = set()
heads: list[Any] = []  # the leading values of the first uploads
fills: set[tuple[int, complex]] = set()  # the size and the value of each array such as np.zeros(n)
saved: dict[Digest, origins.Origin] = {}  # the GPU's results that the program has written to files


def is_constant(array: Any) -> bool:
    return bool(array.size and (array == array.flat[0]).all())


def note_upload(array: Any) -> Digest:
    key = digest(array)
    if key not in given and len(given) < MOST_DIGESTS:
        given[key] = next(origins.clock)
        samples.add(sample_digest(array))
        if len(heads) < MOST_COPIES:
            heads.append(array.flat[:LONGEST_COPY])
    return key


def note_literal(array: Any) -> None:
    if array.size <= LONGEST_LITERAL and len(given) < MOST_DIGESTS:
        given[digest(array)] = 0
        samples.add(sample_digest(array))


def note_generated(array: Any) -> None:
    """For an array that was made on the device."""
    key = note_upload(array)
    if len(generated) < MOST_DIGESTS:
        generated.add(key)


def are_both_generated(gpu: Any, cpu: Any) -> bool:
    """Then the array was no input after all, but a result on which the two sides agree."""
    return bool(generated) and digest(gpu) in generated and digest(gpu) == digest(cpu)


def note_fill(array: Any) -> None:
    if array.size and len(fills) < MOST_DIGESTS:
        fills.add((array.size, array.flat[0].item()))


def note_saved(value: Any) -> None:
    origin = origins.own_origin(value) if SORTS[type(value)] == ARRAY and is_numeric(value) else None
    if origin and origin.source == origins.Source.GPU and len(saved) < MOST_DIGESTS:
        saved[digest(contents(value))] = origin


def origin_of_loaded(value: Any) -> origins.Origin | None:
    is_readable = saved and type(value) is np.ndarray and is_numeric(value)
    return saved.get(digest(value)) if is_readable else None


def upload_time(array: Any) -> float:
    return given.get(digest(array), math.inf) if sample_digest(array) in samples else math.inf


def was_uploaded(array: Any) -> bool:
    return upload_time(array) < math.inf and not is_constant(array)


def keeps_order(view: Any) -> bool:
    steps = [stride for stride, length in zip(view.strides, view.shape, strict=True) if length > 1]
    return steps == sorted(steps, reverse=True) and all(step > 0 for step in steps)


def is_given(array: Any, before: float) -> bool:
    """Whether the array is a literal, or holds what was uploaded before that time. A transpose or a reversal of an
    input is neither: it is what the CPU makes of the input."""
    if (array.size, array.flat[0].item()) in fills and is_constant(array):
        return True
    whole = plain(owner(array))
    is_part = whole.size > array.size and whole.dtype == array.dtype and keeps_order(array)
    return upload_time(array) < before or (is_part and upload_time(contents(whole)) < before)


def begins_an_input(values: Any) -> bool:
    return any(np.array_equal(head[: values.size], values.flat[:LONGEST_COPY]) for head in heads)


def are_in_an_input(values: Any) -> bool:
    return any(values[0] in head and np.isin(values, head).all() for head in heads)
