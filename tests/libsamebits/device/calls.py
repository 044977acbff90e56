"""Holds the calls of device.h against exact integers, on the engine or on a real card.

usage: LIBSAMEBITS=.../libsamebits.so calls.py [CHECK...]
"""

import ctypes as c
import itertools
import sys
import threading

import library as sb
import numpy as np
from library import ACCUMULATOR, COMPACT, OnDevice, assert_same_bits, attempt, call, exact_totals, last_error

random = np.random.default_rng(6)
KINDS = list(itertools.product(("f4", "f8"), (False, True)))  # the type, and whether the terms are products
CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function
    return function


def between(dtype, shape, least, most):
    signs = random.choice([-1, 1], shape)
    return np.ldexp(signs * random.uniform(1, 1.999, shape), random.integers(least, most, shape)).astype(dtype)


def narrow(dtype, shape):
    return between(dtype, shape, -15, 15)


def full(dtype, shape):
    kind = np.finfo(dtype)
    return between(dtype, shape, kind.minexp - kind.nmant, kind.maxexp)


def wide(dtype, shape):
    return between(dtype, shape, -60, 60)


def tiny(dtype, shape):
    kind = np.finfo(dtype)
    return between(dtype, shape, kind.minexp - kind.nmant - 2, kind.minexp + 3)


def huge(dtype, shape):
    return between(dtype, shape, np.finfo(dtype).maxexp - 12, np.finfo(dtype).maxexp)


def tiny_products(dtype, shape):
    middle = np.finfo(dtype).minexp // 2
    return between(dtype, shape, middle - 35, middle + 5)


def rising(dtype, shape):
    """Windows must keep moving."""
    return np.ldexp(narrow(dtype, shape), np.linspace(-100, 100, np.prod(shape)).astype(int).reshape(shape))


def ties(dtype, shape):
    """Totals of few bits, far apart, lie at and beside the midpoints of floats and doubles."""
    values = np.array([0, 0, 0, 1, 2.0**-23, 2.0**-24, 2.0**-52, 2.0**-53, 2.0**-70, 2.0**-120], dtype)
    return random.choice(values, shape) * random.choice(np.array([-1, 1], dtype), shape)


def zeros(dtype, shape):
    return random.choice(np.array([-0.0, 0.0], dtype), shape, p=[0.9, 0.1])


def special(dtype, shape):
    return random.choice(np.array([np.inf, -np.inf, -np.nan, -0.0, 1.5], dtype), shape, p=[0.04, 0.04, 0.02, 0.4, 0.5])


DATA = [narrow, full, wide, tiny, huge, tiny_products, rising, ties, zeros, special]


def terms(data, dtype, is_product, shape):
    return data(dtype, shape), data(dtype, shape) if is_product else None


def poisoned(shape, dtype):
    return np.full(shape, 77, dtype)


def hold_axes(x, y, axes, label, dtypes=None):
    shape = [1 if axis in axes else length for axis, length in enumerate(x.shape)]
    groups = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    for dtype in dtypes or [x.dtype]:
        if dtype is ACCUMULATOR:
            got = call("round_totals", poisoned(shape, "f8"), call("sum_axes", np.zeros(shape, dtype), x, y))
        else:
            got = call("sum_axes", poisoned(shape[::-1], dtype).T, x, y)
        expected = exact_totals(got.dtype, groups.size, groups, x, y)
        assert_same_bits(got, expected, f"{label}, {x.dtype} {x.shape} along {axes} into {dtype}, y: {y is not None}")


def cancelling(data, dtype, is_product, length):
    """Terms in a random order, of which all but five cancel, so that losing any bit of any term shows."""
    x, y = terms(data, dtype, is_product, length // 2)
    rest, order = narrow(dtype, 5), random.permutation(length // 2 * 2 + 5)
    if not is_product:
        return np.concatenate([x, -x, np.ldexp(rest, -100)])[order], None
    return np.concatenate([x, -y, np.ldexp(rest, -100)])[order], np.concatenate([y, x, rest])[order]


@check
def whole_arrays():
    for (dtype, is_product), data in itertools.product(KINDS, DATA):
        hold_axes(*terms(data, dtype, is_product, 9000), [0], data.__name__)
        hold_axes(*cancelling(data, dtype, is_product, 13000), [0], data.__name__ + ", cancelling")
    for (dtype, is_product), length in itertools.product(KINDS, [0, 1, 2, 31, 33, 700, 4096, 4097, 8192, 8193]):
        hold_axes(*terms(narrow, dtype, is_product, length), [0], "lengths", ["f4", "f8", ACCUMULATOR])


@check
def one_odd_term():
    for dtype, is_product in KINDS:
        kind = np.finfo(dtype)
        for usual, odd in [(-0.0, -0.0), (-0.0, 0.0), (0.0, kind.smallest_subnormal), (1, kind.max), (1, np.nan),
                           (kind.max, -np.inf), (kind.max, kind.max), (0, -kind.smallest_subnormal)]:  # fmt: skip
            for length in (300, 9000):
                x = np.full(length, usual, dtype)
                x[random.integers(length)] = odd
                hold_axes(x, np.abs(x) if is_product else None, [0], f"{odd} among {usual}")


@check
def long_ties():
    for dtype, half in [("f4", 2.0**-24), ("f8", 2.0**-53)]:
        for last_bit, nudge, sign in itertools.product([0, 2], [0, 2.0**-140, -(2.0**-140)], [1, -1]):
            x = np.concatenate([[1, last_bit * half, half, nudge], np.repeat([3.0, -3.0], 2500)]).astype(dtype)
            hold_axes(random.permutation(sign * x), None, [0], "a tie")


@check
def starts_and_strides():
    for dtype, is_product in KINDS:
        x, y = narrow(dtype, 27000), narrow(dtype, 27000)
        views = [(x[a : a + 9000], y[b : b + 9000]) for a, b in [(1, 1), (2, 2), (3, 3), (0, 1), (1, 2)]]
        views += [(x[::3], y[:9000]), (x[8999::-1], y[::-3]), (np.broadcast_to(x[:1], 9000), y[:9000])]
        for first, second in views:
            hold_axes(first, second if is_product else None, [0], f"strides {first.strides}")


@check
def simple_calls():
    for dtype, suffix in [("f4", "f"), ("f8", "")]:
        x, y = terms(narrow, dtype, True, 5000)
        for name, inputs in [("sum", [x]), ("dot", [x, y])]:
            arrays = [OnDevice(array) for array in (poisoned(1, dtype), *inputs)]
            function = getattr(sb.library, f"sb_device_{name}{suffix}")
            assert function(*[c.c_void_p(array.address) for array in arrays], c.c_size_t(x.size), None) == sb.OK
            assert_same_bits(arrays[0].fetch(), exact_totals(dtype, 1, 0, *inputs), name)
    assert sb.library.sb_device_dot(*[c.c_void_p(arrays[1].address)] * 2, None, c.c_size_t(3), None) == sb.WRONG_VALUE


@check
def short_totals():
    for (dtype, is_product), data in itertools.product(KINDS, DATA):
        for shape in [(300, 3), (21, 50), (3, 600)]:
            hold_axes(*terms(data, dtype, is_product, shape), [1], data.__name__, ["f4", "f8", ACCUMULATOR])


@check
def axes():
    shapes = [(3000, 3), (300, 70), (2, 5000), (4, 1), (0, 3), (5, 40, 60), (30, 3, 2, 50)]
    for turn, (shape, order) in enumerate(itertools.product(shapes, "CF")):
        for choice in itertools.product([False, True], repeat=len(shape)):
            if any(choice) or np.prod(shape) < 10000:
                dtype, is_product = KINDS[(turn + sum(choice)) % 4]
                x, y = terms(wide if turn % 3 else narrow, dtype, is_product, shape)
                hold_axes(np.array(x, order=order), y, np.flatnonzero(choice).tolist(), order)
    x = narrow("f8", (12, 40, 90))[::-1, 1::2, :70]
    for summed in ([0, 1, 2], [0, 2], [1]):
        hold_axes(x, None, summed, "a slice", ["f8", ACCUMULATOR])
    hold_axes(full("f8", (400, 40)), full("f8", (400, 40)), [0], "full", ["f8", ACCUMULATOR])
    assert call("sum_axes", poisoned((), "f8"), np.ones((70, 80)), None) == 5600
    assert call("sum_axes", poisoned((), "f8"), np.full((), 3.0), None) == 3


@check
def accumulators_are_added_to():
    for x, y in (cancelling(full, "f8", True, 12000), cancelling(narrow, "f4", False, 12000)):
        total = np.zeros((), ACCUMULATOR)
        for part in (slice(0, 7), slice(7, 7), slice(7, 900), slice(900, None)):
            call("sum_axes", total, x[part], None if y is None else y[part])
        assert_same_bits(call("round_totals", poisoned((), "f8"), total), exact_totals("f8", 1, 0, x, y), "splits")


def saved(total):
    stored = c.create_string_buffer(554)
    sb.library.sb_accumulator_save(c.c_void_p(total.ctypes.data), stored)
    return stored.raw


def infinities(dtype, shape):
    return np.full(shape, np.inf, dtype)


@check
def stored_bytes_are_the_cpus():
    for (dtype, is_product), data, length in itertools.product(KINDS, [*DATA, infinities], [3, 90, 5000]):
        x, y = terms(data, dtype, is_product, length)
        total = np.zeros((), ACCUMULATOR)
        views = [None if array is None else c.pointer(sb.view_of(array, array.ctypes.data)) for array in (total, x, y)]
        assert sb.library.sb_sum_axes(*views) == sb.OK
        assert saved(call("sum_axes", np.zeros((), ACCUMULATOR), x, y)) == saved(total), (dtype, data, length)


@check
def segments():
    mixed = np.concatenate([random.integers(0, 6, 6000), [256, 257, 3000, 16384, 16385, 70000]])
    for turn, lengths in enumerate([mixed, random.integers(0, 200, 50), [20000], [0, 0], []]):
        for (dtype, is_product), data in zip(KINDS, [narrow, wide, full, narrow], strict=True):
            offsets = np.cumsum([3, *random.permutation(lengths)]).astype("i4" if is_product else "i8")
            x, y = terms(data, dtype, is_product, offsets[-1] + 2)
            if turn % 2 == (dtype == "f4"):
                totals = call("sum_segments", np.zeros(len(lengths), ACCUMULATOR), x, y, offsets)
                got = call("round_totals", poisoned(len(lengths), dtype), totals)
            else:
                got = call("sum_segments", poisoned(2 * len(lengths), dtype)[::-2], x, y, offsets)
            groups = np.repeat(np.arange(len(lengths)), np.diff(offsets))
            expected = exact_totals(dtype, len(lengths), groups, x[3:-2], None if y is None else y[3:-2])
            assert_same_bits(got, expected, f"segments {turn} of {dtype}")


@check
def several():
    for length, count in [(40000, 5), (100, 19), (0, 2)]:
        pairs = [terms(DATA[turn % 3], *KINDS[turn % 4], 2 * length) for turn in range(count)]
        pairs = [
            [a if a is None else a[::2] if turn == 4 else a[:length] for a in pair] for turn, pair in enumerate(pairs)
        ]
        copies = [[None if array is None else OnDevice(array) for array in side] for side in zip(*pairs, strict=True)]
        lists = [(c.POINTER(sb.Array) * count)(*[copy and copy._as_parameter_ for copy in side]) for side in copies]
        expected = np.concatenate([exact_totals("f8", 1, 0, *pair) for pair in pairs])
        assert_same_bits(call("sum_several", poisoned(count, "f8"), *lists), expected, "several")
    assert_same_bits(call("sum_several", poisoned(2, "f4"), lists[0], None), np.zeros(2, "f4"), "no y")


def hold_scatter(out, index, values, label):
    places = np.arange(out.size).reshape(out.shape)
    groups = np.concatenate([places.ravel(), places[index].ravel()])
    expected = exact_totals(out.dtype, out.size, groups, np.concatenate([out.ravel(), values.ravel()]))
    untouched = np.bincount(groups, minlength=out.size) == 1
    expected[untouched] = out.ravel()[untouched]
    assert_same_bits(call("scatter_add", out, index, values), expected, f"{label}, {values.shape} into {out.shape}")


@check
def scatter():
    # In shared memory with and without copies, in global memory, and with bins only for the rows that are named.
    for turn, (data, (rows, count)) in enumerate(
        itertools.product(DATA, [(3, 4500), (900, 5000), (300, 700), (500, 90)])
    ):
        for dtype in ("f4", "f8"):
            index = random.integers(0, rows, count).astype("i4" if turn % 3 else "i8")
            hold_scatter(data(dtype, rows), index, data(dtype, count), data.__name__)
    for data, count in itertools.product([narrow, full], [40, 3000, 12000]):
        values, _ = cancelling(data, "f8", False, count)
        hold_scatter(np.zeros(2, "f4"), np.ones(values.size, "i8"), values, "cancelling")
    hold_scatter(full("f8", 50), random.integers(0, 50, 200), narrow("f4", 200), "far from the old values")
    hold_scatter(np.zeros(1), np.zeros(8191, "i4"), np.append(np.full(8190, 2 - 2.0**-52), 2.0**-90), "the most")
    for rows, count in [(4, 900), (60, 40), (200, 9)]:
        index = random.integers(0, rows, 2 * count)[::-2]
        hold_scatter(narrow("f8", (5, 6, rows)).T[:, ::2], index, wide("f8", (count, 3, 5)), "rows")
        values, totals = full("f8", count), np.zeros(rows, ACCUMULATOR)
        for part in (slice(0, 5), slice(5, None)):
            call("scatter_add", totals, index[part], values[part])
        got = call("round_totals", poisoned(rows, "f8"), totals)
        assert_same_bits(got, exact_totals("f8", rows, index, values), "into accumulators")
    hold_scatter(np.ones(3), np.zeros(0, "i8"), np.zeros(0), "nothing")


@check
def scatter_in_passes():
    """These bins are too large for the cache."""
    index = random.integers(0, 100000, 50000)
    values = np.where(random.random(50000) < 0.01, full("f8", 50000), narrow("f8", 50000))
    hold_scatter(narrow("f8", 100000), index, values, "passes")


@check
def compact_totals():
    totals = np.zeros((5, 9), COMPACT)
    totals["words"][..., :6] = random.integers(-(2**62), 2**62, (5, 9, 6))
    totals["words"][..., 7] = 16
    counts = [
        sum(int(word) << 52 * k for k, word in enumerate(total[:7])) for total in totals.T["words"].reshape(-1, 8)
    ]
    for dtype in ("f4", "f8"):
        expected = np.array([sb.nearest(count << (sb.SCALE - 208), dtype) for count in counts], dtype)
        assert_same_bits(call("round_totals", poisoned((9, 5), dtype), totals.T), expected, "compact")
    totals["words"][[1, 4], [7, 2], 7] |= 32
    refused(sb.OUT_OF_RANGE, "total 14 was", "round_totals", (9, 5), totals.T)


@check
def math_functions():
    """The CPU's functions, which have their own tests against MPFR, are the reference."""
    for name in "exp exp2 expm1 log log2 log10 log1p sin cos tan atan atan2 tanh pow".split():  # noqa: SIM905
        for dtype, suffix, kind in [("f4", "f", c.c_float), ("f8", "", c.c_double)]:
            x = np.stack([between(dtype, 20, -4, 5), full(dtype, 20), special(dtype, 20)]).T
            inputs = [x, np.broadcast_to(between(dtype, 3, -1, 3), x.shape)] if name in ("atan2", "pow") else [x]
            function = c.CFUNCTYPE(kind, *[kind] * len(inputs))((f"sb_{name}{suffix}", sb.library))
            expected = np.array(
                [function(*arguments) for arguments in zip(*[a.flat for a in inputs], strict=True)], dtype
            )
            got = call("apply", poisoned(x.shape, dtype), *[*inputs, None][:2], function=[name.encode()])
            assert_same_bits(got, expected, name + suffix)
    both = OnDevice(np.arange(700.0))
    assert sb.library.sb_device_apply(b"exp2", both, both, None, None) == sb.OK
    assert_same_bits(both.fetch(), np.ldexp(1.0, np.arange(700)), "in place")


def refused(status, words, name, shape, *inputs, function=()):
    out = poisoned(shape, "f8")
    assert attempt(name, out, *inputs, function=function) == status, words
    assert words in last_error(), last_error()
    assert (out == 77).all()


@check
def refusals():
    x = np.ones(40000)
    for dtype, bad in [("i4", -1), ("i8", 10), ("i8", 2**32)]:
        index = np.zeros(x.size, dtype)
        index[[1234, 30000]] = bad
        refused(sb.WRONG_INDEX, f"index[1234] is {bad},", "scatter_add", 10, index, x)
    refused(sb.WRONG_INDEX, "index[0] is 0,", "scatter_add", 0, np.zeros(1, "i4"), x[:1])
    refused(sb.WRONG_INDEX, "index[1] is 2,", "scatter_add", (2, 0), np.arange(1, 3), np.ones((2, 0)))
    for offsets, place in [
        ([-1, 5], 0),
        ([0, 5, 4, 3], 2),
        ([0, 40001], 1),
        ([0, 40000] * 50, 2),
        ([2**62, -(2**63)], 0),
    ]:
        words = f"offsets[{place}] is {offsets[place]},"
        refused(sb.WRONG_INDEX, words, "sum_segments", len(offsets) - 1, x, None, np.array(offsets))
    refused(sb.WRONG_SHAPE, "shape", "sum_axes", 3, x, None)
    refused(sb.WRONG_TYPE, "float32", "sum_axes", 1, x, x.astype("f4"))
    refused(sb.WRONG_VALUE, '"erf"', "apply", x.size, x, None, function=[b"erf"])
    on_host = c.pointer(sb.view_of(x, x.ctypes.data))
    refused(sb.WRONG_VALUE, "y does not lie wholly in device or managed memory", "sum_axes", 1, x, on_host)
    too_long = OnDevice(x)
    too_long._as_parameter_.contents.shape[0] = 2**36
    refused(sb.WRONG_VALUE, "x does not lie wholly", "sum_axes", 1, too_long, None)


@check
def threads_and_streams():
    """The threads have no current context, and are left with none."""
    x = narrow("f8", (4, 9000))
    inputs = [
        OnDevice(row.copy(), ("cuMemAllocManaged", 1) if turn % 2 else ("cuMemAlloc_v2",)) for turn, row in enumerate(x)
    ]
    outputs = [OnDevice(np.zeros((), ACCUMULATOR)) for _ in x]
    streams, results = [sb.made("cuStreamCreate", 1) for _ in x], []

    def add_four_times(out, row, stream):
        results.extend(sb.library.sb_device_sum_axes(out, row, None, stream) for _ in range(4))
        results.append(sb.made("cuCtxGetCurrent").value or sb.OK)

    threads = [threading.Thread(target=add_four_times, args=its) for its in zip(outputs, inputs, streams, strict=True)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    sb.cuda("cuCtxSynchronize")
    assert results == [sb.OK] * 20
    got = call("round_totals", poisoned(4, "f8"), np.array([out.fetch() for out in outputs]))
    assert_same_bits(got, exact_totals("f8", 4, np.arange(4)[:, None], 4 * x), "threads")


@check
def graphs_and_contexts():
    x = narrow("f8", 9000)
    context = sb.made("cuCtxCreate_v2", 0, 0)
    out, row, stream = OnDevice(poisoned(1, "f8")), OnDevice(x), sb.made("cuStreamCreate", 1)
    sb.cuda("cuStreamBeginCapture_v2", stream, 0)
    assert sb.library.sb_device_sum_axes(out, row, None, stream) == sb.OK, last_error()
    graph = c.c_void_p()
    sb.cuda("cuStreamEndCapture", stream, c.byref(graph))
    assert out.fetch() == 77
    ready = sb.made("cuGraphInstantiateWithFlags", graph, c.c_uint64(0))
    for _ in range(2):
        sb.cuda("cuGraphLaunch", ready, stream)
        sb.cuda("cuStreamSynchronize", stream)
        assert_same_bits(out.fetch(), exact_totals("f8", 1, 0, x), "a graph")
    del out, row
    sb.cuda("cuCtxDestroy_v2", context)
    sb.cuda("cuCtxSetCurrent", sb.CONTEXT)
    hold_axes(x, None, [0], "after another context has gone")


@check
def lanes_carry():
    """Each lane has more terms than a window takes between carries. Every column holds the same terms."""
    x = np.broadcast_to(np.tile([1 + 2.0**-33 - 2.0**-52, 2.0**16], 520)[:, None], (1040, 65536))
    expected = np.repeat(exact_totals("f8", 1, 0, x[:, 0]), 65536)
    assert_same_bits(call("sum_axes", poisoned((1, 65536), "f8"), x, None), expected, "carries")


@check
def every_kernel():
    """Small and quick, for `samebits why` to watch."""
    for (dtype, is_product), shape in zip(KINDS, [(5000, 1), (600, 7), (9000, 1), (300, 40)], strict=True):
        for data in (narrow, full):
            hold_axes(*terms(data, dtype, is_product, shape), [0], "long", [dtype, ACCUMULATOR])
            for short in [(40, 3), (5, 70)]:
                hold_axes(*terms(data, dtype, is_product, short), [1], "short")
    x, offsets = narrow("f8", 21000), np.array([*range(2000), 3000, 21000])
    expected = exact_totals("f8", 2001, np.repeat(np.arange(2001), np.diff(offsets)), x)
    assert_same_bits(call("sum_segments", poisoned(2001, "f8"), x, None, offsets), expected, "segments")
    copy = OnDevice(x)
    twice = (c.POINTER(sb.Array) * 2)(*[copy._as_parameter_] * 2)
    assert_same_bits(
        call("sum_several", poisoned(2, "f8"), twice, twice), exact_totals("f8", 1, 0, x, x)[[0, 0]], "two"
    )
    for rows, count in [(3, 4500), (300, 700), (500, 90)]:
        hold_scatter(narrow("f8", rows), random.integers(0, rows, count), special("f8", count), "scatter")


def billions_of_terms():
    """Too slow for the engine, so it runs only when named."""
    for (dtype, is_product), (shape, axis) in itertools.product(KINDS, [((2**33, 1), 0), ((65536, 2**17), 1)]):
        for x in np.abs(narrow(dtype, (4, 1, 1))):
            many, kept = np.broadcast_to(x, shape), [1 if index == axis else n for index, n in enumerate(shape)]
            got = call("sum_axes", poisoned(kept, "f8"), many, many if is_product else None)
            one = exact_totals("f8", 1, 0, x, x if is_product else None)
            assert_same_bits(got, np.repeat(one * shape[axis], got.size), "billions")


if __name__ == "__main__":
    for chosen in sys.argv[1:] or CHECKS:
        globals()[chosen]()
        print(chosen, "holds", flush=True)
