"""No assignment, cast or mask changes a total or a double-double unnoticed."""

import collections
import pickle
from fractions import Fraction

import numba
import numpy as np
import pytest
import samebits as sb

DTYPES = pytest.mark.parametrize("dtype", [sb.accumulator_dtype, sb.compact_dtype], ids=["full", "compact"])
IN_PLACE = {
    "element": lambda totals, x: totals.__setitem__(1, x),
    "slice": lambda totals, x: totals.__setitem__(slice(None), [0, x]),
    "mask": lambda totals, x: totals.__setitem__(np.array([False, True]), np.array([x])),
    "flat": lambda totals, x: totals.flat.__setitem__(1, x),
    "fill": lambda totals, x: totals[1:].fill(x),
    "put": lambda totals, x: totals.put(1, x),
    "copyto": lambda totals, x: np.copyto(totals[1:], x, casting="unsafe"),
}
MADE = {
    "full": lambda dtype, x: np.full(2, [0, x], dtype),
    "array": lambda dtype, x: np.array([0, x], dtype),
    "astype": lambda dtype, x: np.array([0, x]).astype(dtype),
    "insert": lambda dtype, x: np.insert(np.zeros(1, dtype), 1, x),
    "concatenate": lambda dtype, x: np.concatenate([np.zeros(1, dtype), [x]], dtype=dtype, casting="unsafe"),
    "view": lambda dtype, x: np.repeat([0.0, x], dtype.itemsize // 8).view(dtype),
}


def stored(route, dtype, x):
    if route in MADE:
        return MADE[route](dtype, x)
    totals = np.zeros(2, dtype)
    sb.atomic_add(totals, 1, 5.0)
    IN_PLACE[route](totals, x)
    return totals


@DTYPES
@pytest.mark.parametrize("route", [*IN_PLACE, *MADE])
def test_storing_zero_empties_a_total_and_any_other_number_is_refused(dtype, route):
    assert sb.rounded(stored(route, dtype, 0)).tolist() == [0, 0]
    for number in 1.0, -3, 0.5, 1e-300, 2**40, 16, True:
        totals = stored(route, dtype, number)
        sb.atomic_add(totals, 1, 2.0)
        with pytest.raises(OverflowError, match="total 1 has no value, because a number other than 0 was assigned"):
            sb.rounded(totals)


@DTYPES
def test_an_overwritten_total_stays_so_wherever_it_goes(dtype):
    ones, merged = np.ones(1, dtype), sb.Accumulator()
    merged.merge(ones[0])
    assert sb.out_of_range(ones[0])
    for total in ones[0], merged:
        for rounded in sb.rounded, compiled_rounded:
            with pytest.raises(OverflowError, match="assigned or cast"):
                rounded(total)
    assert sb.out_of_range(pickle.loads(pickle.dumps(merged)))
    with pytest.raises(OverflowError, match="assigned or cast"):
        sb.rounded(sb.sum([1.0], out=np.ones((), sb.accumulator_dtype)))


compiled_rounded = numba.njit(lambda total: sb.rounded(total))


@pytest.mark.parametrize(
    "misuse",
    [
        lambda ours, other: ours.astype(other.dtype),
        lambda ours, other: np.array(ours, other.dtype),
        lambda ours, other: other.__setitem__(slice(None), ours),
        lambda ours, other: other.__setitem__(0, ours[0]),
        lambda ours, other: np.copyto(other, ours, casting="unsafe"),
        lambda ours, other: np.concatenate([ours, other]),
        lambda ours, other: np.where([True, False], ours, other),
        lambda ours, other: np.where([True, False], ours, 1.0),
        lambda ours, other: ours.astype(sb.dd),
        lambda ours, other: ours.__setitem__(slice(None), sb.dd.array([1, 2])),
        lambda ours, other: ours.__setitem__(0, sb.dd(1)),
        lambda ours, other: ours.__setitem__(0, sb.Accumulator()),
    ],
)
@pytest.mark.parametrize("compact", [False, True])
def test_numpy_refuses_to_cast_between_our_types(misuse, compact):
    with pytest.raises(TypeError):
        misuse(sb.accumulators(2, compact), sb.accumulators(2, not compact))


def test_a_view_of_totals_as_another_type_is_refused():
    totals = sb.accumulators(21, compact=True)
    sb.atomic_add(totals, 0, 1.0)
    for misuse in lambda: sb.rounded(totals.view(sb.accumulator_dtype)), lambda: sb.sum(totals.view(np.float64)):
        with pytest.raises(TypeError, match="view of accumulators"):
            misuse()


@DTYPES
def test_copies_of_one_type_keep_the_totals(dtype):
    totals = np.zeros(2, dtype)
    sb.atomic_add(totals, 1, -0.1)
    totals[0] = totals[1]
    for copy in totals.astype(dtype), np.where([True, False], totals, totals), np.array(totals.tolist(), dtype):
        assert sb.rounded(np.concatenate([copy, totals])).tolist() == [-0.1] * 4


@pytest.mark.parametrize(("name", "digits", "place"), [("accumulator", 83, 42), ("compact", 7, 4)])
def test_arrays_saved_by_the_first_release_open(tmp_path, name, digits, place):
    saved = np.zeros(1, np.dtype([(name, np.int64, digits), ("flags", np.int64)], align=True))
    saved[name][0, place], saved["flags"] = 3, 16
    np.save(tmp_path / "totals.npy", saved)
    totals, merged = np.load(tmp_path / "totals.npy"), sb.Accumulator()
    sb.atomic_add(totals, 0, 0.5)
    merged.merge(totals[0])
    assert sb.rounded(totals)[0] == float(merged) == compiled_rounded(totals[0]) == 3.5
    assert sb.rounded(totals.view(getattr(sb, f"{name}_dtype")))[0] == 3.5


@pytest.mark.parametrize(
    "store",
    [
        lambda numbers, x: numbers.fill(x),
        lambda numbers, x: np.put(numbers, [0], x),
        lambda numbers, x: np.copyto(numbers, x),
        lambda numbers, x: np.putmask(numbers, [True], values=x),
        lambda numbers, x: np.place(numbers, [True], x),
        lambda numbers, x: np.full_like(numbers, x),
        lambda numbers, x: np.insert(numbers, 0, x),
    ],
)
def test_an_array_of_dd_keeps_every_digit_that_is_stored(store):
    for given in 2**62 + 1, "0.1", Fraction(1, 3), sb.dd(1) / 7:
        numbers = sb.dd.array([0])
        made = store(numbers, given)
        assert sb.dd.array(numbers if made is None else made)[0] == sb.dd(given)
    with pytest.raises(TypeError, match="complex"):
        store(sb.dd.array([0]), 1j)


def test_a_complex_number_does_not_pass_for_a_dd():
    plain = np.full(1, 1 + 1j, sb.dd)
    for read in lambda: sb.dd(plain[0]), lambda: sb.dd.array(plain):
        with pytest.raises(ValueError, match="complex"):
            read()


MASKED = np.ma.array([1.0, 2.0], mask=[False, True])


class Variable:
    """As netCDF4's."""

    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize("given", [[MASKED], [([MASKED],)], list(MASKED), collections.deque([MASKED]), Variable()])
@pytest.mark.parametrize(
    "call",
    [sb.sum, sb.math.exp, sb.dd.array, lambda x: sb.Accumulator().add(x), lambda x: sb.scatter_add(np.ones(3), x, 1)],
)
def test_masked_values_are_refused_wherever_they_are(given, call):
    with pytest.raises(TypeError, match="masked"):
        call(given)


def test_compiled_code_refuses_a_masked_array_if_it_calls_the_library():
    doubled, first = numba.njit(lambda x: sb.mul(x, 2.0)), numba.njit(lambda x: x[0])
    for function in numba.njit(lambda x: sb.sum(x)), numba.njit(lambda x: doubled(x[1])):
        assert function(np.ones(2)) == 2
        with pytest.raises(TypeError, match="masked"):
            function(MASKED)
    assert first(np.ones(2)) == first(MASKED)  # as without samebits
