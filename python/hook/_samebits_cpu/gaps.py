"""Follows a pair's difference to the program's own test of it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from . import meetings, origins, pairs, vocabulary
from .origins import Origin, Source
from .values import ARRAY, DEVICE_ARRAY, SORTS, np


def pairs_behind(value: Any) -> tuple[pairs.Pair, ...]:
    origin = origins.origin_of(value)
    return origin.pairs if origin else ()


def confirm(origin: Origin) -> None:
    for pair in origin.pairs:
        pair.confirm()


def after(name: str, origin: Origin, operands: Sequence[Any]) -> Origin:
    """The origin of the result of an operation on a gap."""
    others = [each for each in operands if not pairs_behind(each)]
    is_product, is_sum = name in ("mul", "multiply"), name == "add" or name in vocabulary.DIFFERENCES
    if name in vocabulary.MAGNITUDES or name in vocabulary.SIGNED_SUMMARIES or (is_product and not others):
        confirm(origin)
    is_inverted = (name in vocabulary.DIFFERENCES or name in vocabulary.RATIOS) and not pairs_behind(operands[0])
    arrays = [each for each in others if SORTS[type(each)] in (ARRAY, DEVICE_ARRAY)]
    if arrays and not any(pair.is_confirmed for pair in origin.pairs):
        is_rescaled = name in vocabulary.RATIOS and not any(pair.has_scale(arrays[0]) for pair in origin.pairs)
        if is_product or is_sum or is_rescaled:  # the difference was only a step in a computation
            return Origin(Source.GPU, origin.download)
    if name in vocabulary.LOGARITHMS or (is_inverted and not origin.is_ratio):
        return origins.GAP  # as for a signal-to-noise ratio, of which more is better
    return dataclasses.replace(origin, is_ratio=False) if origin.is_ratio and is_sum else origin


def of_distance(meeting: meetings.Meeting, name: str, values: Sequence[Any]) -> Origin | None:
    """The origin of what a function makes of two arrays, if they are a pair."""
    pair = meeting.find(values)
    if not pair or not (name in vocabulary.DISTANCES or pair.resembles()):
        return None
    pair.confirm()
    return Origin(Source.GAP, pairs=(pair,)) if name in vocabulary.DISTANCES else origins.GAP


def of_difference(meeting: meetings.Meeting, name: str, values: Sequence[Any], wholes: Sequence[Any]) -> Origin | None:
    """The origin of a difference or a ratio, if it is of a pair."""
    is_ratio = name in vocabulary.RATIOS
    behind = pairs_behind(values[0]) + pairs_behind(values[1])
    if behind and (is_ratio or any(pair.is_confirmed for pair in behind)):  # as in a relative error
        return None
    pair = meeting.find(values, wholes)
    origin = origins.merge(map(origins.origin_of, values))
    if pair and not origins.is_from_gpu(origin) and not pair.resembles():  # an input, of which this is the first use
        return None
    # Dividing by another array is ordinary arithmetic.
    if not pair or (is_ratio and not meeting.is_less_one and not pair.resembles()):
        return None
    return Origin(Source.GAP, origin.download if origin else None, (pair,), is_ratio=is_ratio)


def is_all(outcome: Any, expected: bool) -> bool | None:
    """Whether every element of a test's outcome is as expected."""
    array = pairs.read(outcome) if SORTS[type(outcome)] == DEVICE_ARRAY else np.asarray(outcome)
    return None if array is None or array.dtype.kind != "b" else bool(array.all() if expected else not array.any())


class Test:
    """One run of a test of equality or closeness, whose operands are a pair, or a gap and zero."""

    def __init__(self, meeting: meetings.Meeting, values: Sequence[Any], wholes: Sequence[Any], has_tolerance: bool):
        self.key, self.has_tolerance = id(meeting), has_tolerance
        self.pairs = pairs_behind(values[0]) + pairs_behind(values[1])
        if pair := meeting.find(values, wholes, may_broadcast=has_tolerance and not self.pairs):
            self.pairs = (pair,)
        elif not has_tolerance:  # as in `mismatches == 0`, which adds nothing to the test that counted them
            for each in self.pairs:
                each.confirm()
            self.pairs = ()

    def judge(self, failures: int) -> None:
        for pair in self.pairs:
            pair.judge(self.key, failures, self.has_tolerance)

    def conclude(self, outcome: Any, expected: bool) -> Origin | None:
        """Returns the origin of the outcome."""
        if not self.pairs:
            return None
        passes = outcome == expected if type(outcome) is bool else is_all(outcome, expected)
        if passes is not None:
            self.judge(not passes)
        return Origin(Source.GAP, pairs=self.pairs, is_count=True)


def judge_by_bound(test: object, values: Sequence[Any]) -> None:
    """For `gap < tolerance`, written in any order and with any of the four operators."""
    found = [origins.origin_of(each) for each in values]
    is_gap = [bool(origin and origin.source == Source.GAP) for origin in found]
    if is_gap.count(True) != 1:  # two gaps are compared to find the larger
        return
    step = 1 if is_gap[0] else -1
    origin = found[::step][0]
    assert origin
    if not origin.pairs:
        return
    gap, bound = values[::step]
    if not (isinstance(gap, int | float) and isinstance(bound, int | float)):
        gap, bound = pairs.read(gap), pairs.read(bound)
        if gap is None or bound is None:
            return
    # Zero is where the search for the largest gap starts, and `count < 1` asks again what the counted test did.
    if origin.is_ratio or not np.any(bound > 0) or (origin.is_count and np.all(bound == 1)):
        confirm(origin)
        return
    with np.errstate(all="ignore"):
        passes = np.all(abs(gap) <= bound)
    for pair in origin.pairs:
        pair.judge(test, not passes, has_tolerance=True)
