"""One function body gives the exact answer in plain Python, in @njit and in a kernel.

The tests of kernels exist only where SAMEBITS_TEST_GPU is set. test_python_library.py sets it, under `samebits run`.
Its value is the package whose `cuda` compiles them.
"""

import importlib
import math
import operator
import os
from fractions import Fraction

import numba
import numpy as np
import pytest
import samebits as sb

HAS_GPU = "SAMEBITS_TEST_GPU" in os.environ
if HAS_GPU:
    cuda = importlib.import_module(os.environ["SAMEBITS_TEST_GPU"] + ".cuda")

pytestmark = pytest.mark.filterwarnings("ignore:Grid size", "ignore:Host array used")
THIRD = sb.dd("0.333333333333333333333333333333333333")


def in_python(body, count, *arguments):
    for i in range(count):
        body(i, *arguments)


def in_njit(body, count, *arguments):
    compiled = numba.njit(fastmath=True)(body)

    @numba.njit(parallel=True, fastmath=True)
    def loop(first, second, third):
        for i in numba.prange(count):
            compiled(np.int64(i), first, second, third)

    loop(*arguments)


def in_gpu_kernel(body, count, *arguments):
    compiled = cuda.jit(device=True, fastmath=True)(body)

    @cuda.jit(fastmath=True)
    def kernel(first, second, third):
        i = cuda.grid(1)
        if i < count:
            compiled(i, first, second, third)

    kernel[-(-count // 64), 64](*arguments)


@pytest.fixture(params=[in_python, in_njit, *[in_gpu_kernel] * HAS_GPU])
def each(request):
    """each(body, count, a, b, c) calls body(i, a, b, c) for every i."""
    return request.param


def wild(count, seed=0):
    random = np.random.default_rng(seed)
    return random.standard_normal(count) * 2.0 ** random.integers(-60, 60, count)


def exact(number):
    return Fraction(*sb.dd(number).as_integer_ratio())


def test_add_and_mul_are_not_fused_and_keep_subnormals(each):
    def body(i, x, small, out):
        out[i, 0] = sb.add(sb.mul(x[i], x[i]), -1)
        small[i] = sb.add(sb.mul(small[i], small[i]), small[i])
        out[i, 1] = sb.mul(small[i], 2.0)

    x, small, out = 1 + wild(50) % 1e-6, np.arange(50, dtype=np.float32) * np.float32(1e-44), np.empty((50, 2))
    expected = np.stack([x * x - 1, small.astype(float) * 2], 1)
    each(body, 50, x, small, out)
    assert out.tolist() == expected.tolist()
    assert any(float(Fraction(one) ** 2 - 1) != one * one - 1 for one in x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_math_functions_give_the_bits_of_the_array_calls(each, dtype):
    def body(i, xs, ys, out):
        x, y, m = xs[i], ys[i], sb.math
        results = (m.exp(x), m.exp2(x), m.expm1(x), m.log(x), m.log2(x), m.log10(x), m.log1p(x), m.sin(x), m.cos(x))
        others = (m.tan(x), m.atan(x), m.tanh(x), m.atan2(x, y), m.pow(x, y))
        for k in range(14):
            out[k, i] = results[k] if k < 9 else others[k - 9]

    x, y = np.random.default_rng(1).uniform(0.01, 10, (2, 64)).astype(dtype)
    out = np.empty((14, 64))  # so that a float32 computed as a float64 would show
    each(body, 64, x, y, out)
    names = ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "atan", "tanh"]
    expected = [getattr(sb.math, name)(x) for name in names] + [sb.math.atan2(x, y), sb.math.pow(x, y)]
    assert out.tolist() == np.array(expected).tolist()


def dd_arithmetic(i, numbers, factor, out):
    a, b = numbers[i, 0], numbers[i, 1]
    total = 0.0
    total += a
    total -= 3
    total *= factor
    total /= 7.0
    results = (a + b, a - b, a * b, a / b, -a, abs(b), abs(a).sqrt(), 0.1 - a, 2**62 + 1 - sb.dd(2.0**62), 5 / a)
    others = (total, sb.dd(a.lo, a.hi), max(a, b), THIRD * 3.0)
    for k in range(14):
        out[i, k] = results[k] if k < 10 else others[k - 10]
    out[i, 14] = float(a)
    out[i, 15] = (a < b) + 2 * (a >= b.hi) + 4 * (a == a + 0) + 8 * (a != a.hi) + 16 * (1 > a) + 32 * (a <= b)  # noqa: SIM300
    numbers[i, 0], numbers[i, 1] = numbers[i, 1], numbers[i, 0]


def test_dd_has_thirty_digits_and_the_same_bits_everywhere(each):
    pairs = [[Fraction(a) / 3, Fraction(b) / 7] for a, b in wild(40).reshape(20, 2)]
    numbers, out, plain = sb.dd.array(pairs), sb.dd.array(np.zeros((20, 16))), sb.dd.array(np.zeros((20, 16)))
    each(dd_arithmetic, 20, numbers, THIRD, out)
    in_python(dd_arithmetic, 20, sb.dd.array(pairs), THIRD, plain)
    assert out.tobytes() == plain.tobytes()
    for (b, a), row in zip(([exact(one) for one in pair] for pair in numbers), out, strict=True):
        expected = [a + b, a - b, a * b, a / b, -a, abs(b), abs(a), Fraction(0.1) - a, 1, 5 / a, (a - 3) / 21, a]
        found = [exact(one) for one in row]
        found[6] **= 2
        for value, wanted in zip(found, [*expected, max(a, b), 1], strict=False):
            assert abs(value - wanted) <= abs(wanted) / 10**30
        assert found[14] == float(a)
        assert found[15] == (a < b) * 33 + 2 * (a >= float(b)) + 4 + 8 * (a != float(a)) + 16 * (a < 1)


def test_dd_has_whole_powers(each):
    def body(i, numbers, exponents, out):
        out[i, 0], out[i, 1] = numbers[i] ** 2, numbers[i] ** exponents[i]

    numbers, exponents = sb.dd.array([Fraction(one) / 3 for one in wild(12)]), np.arange(-4, 8, dtype=np.int32)
    out, plain = sb.dd.array(np.zeros((12, 2))), sb.dd.array(np.zeros((12, 2)))
    each(body, 12, numbers, exponents, out)
    in_python(body, 12, numbers, exponents, plain)
    assert out.tobytes() == plain.tobytes()
    for number, exponent, (square, power) in zip(numbers, exponents, out, strict=True):
        assert square == number * number
        assert abs(exact(power) / exact(number) ** int(exponent) - 1) < 1e-30


@pytest.mark.parametrize("compact", [False, True])
def test_atomic_additions_are_exact(each, compact):
    def body(i, x, single, totals):
        sb.atomic_add(totals, (0, i % 2), x[i])
        sb.atomic_add(totals[1], -1, single[i])
        sb.atomic_add(totals, (1, 0), 2**62 + 1 if i % 2 else -(2**62))
        sb.atomic_add_product(totals, (2, 0), single[i], single[i - 1] if i else single[0] - single[0])
        sb.atomic_add_product(totals, (2, 1), x[i], 3)

    x, single, totals = wild(300), wild(300, 1).astype(np.float32), sb.accumulators((3, 2), compact)
    each(body, 300, x, single, totals)
    products = sum(Fraction(float(a)) * Fraction(float(b)) for a, b in zip(single[1:], single, strict=False))
    assert sb.rounded(totals).tolist() == [
        [math.fsum(x[::2]), math.fsum(x[1::2])],
        [150, math.fsum(single)],
        [float(products), float(3 * sum(map(Fraction, x)))],
    ]


def test_an_element_of_a_matrix_of_totals_is_read(each):
    def body(i, x, totals, out):
        sb.atomic_add(totals=totals, index=(i, 1), value=x[i])
        out[i] = sb.rounded(totals[i, -1], dtype=np.float32) + sb.rounded(totals[i][1])

    out = np.empty(3)
    each(body, 3, np.array([1.0, 2, 3]), sb.accumulators((3, 2)), out)
    assert out.tolist() == [2, 4, 6]


def test_private_accumulators_merge_and_round(each):
    def body(i, rows, totals, out):
        own, small = sb.Accumulator(), sb.Accumulator(compact=True)
        for x in rows[i]:
            own.add(x)
            small.add_product(x, 0.5)
        out[i, 0], out[i, 1] = float(own), sb.rounded(small, np.float32)
        own.merge(small)
        sb.atomic_merge(totals, 0, own)
        sb.clear(totals, i + 1)
        sb.atomic_merge(totals, i + 1, small)
        out[i, 2] = sb.rounded(totals[i + 1])
        small.add(1e300)
        out[i, 3] = sb.out_of_range(small) + 2 * sb.out_of_range(own)

    rows, totals, out = wild(200).reshape(10, 20), sb.accumulators(11), np.empty((10, 4))
    sb.atomic_add(totals, 1, 1e30)
    each(body, 10, rows, totals, out)
    sums = [math.fsum(row) for row in rows]
    assert out.tolist() == [[one, float(np.float32(one / 2)), one / 2, 1] for one in sums]
    assert sb.rounded(totals[0]) == float(sum(map(Fraction, rows.flat)) * 3 / 2)


def test_integers_that_a_double_holds_are_taken(each):
    def body(i, signed, unsigned, out):
        out[i, 0], out[i, 1] = sb.mul(signed[i], 1.0), sb.add(unsigned[i], 0)

    signed, out = np.array([0, 2**53, -(2**53) - 2, -(2**63)]), np.empty((4, 2))
    unsigned = np.array([0, 2**53 - 1, 2**63, 2**64 - 2**11], np.uint64)
    each(body, 4, signed, unsigned, out)
    assert out.T.tolist() == [signed.tolist(), unsigned.tolist()]


def test_long_integers_become_double_doubles_exactly(each):
    def body(i, integers, out, totals):
        out[i] = integers[i]
        sb.atomic_add_product(totals, i, integers[i], integers[i])
        sb.atomic_add_product(totals, i, -(2.0**62), integers[i] + 1)

    out, totals = sb.dd.array([0]), sb.accumulators(1)
    each(body, 1, np.array([2**62 + 1]), out, totals)
    assert (out[0], sb.rounded(totals[0])) == (2**62 + 1, 1)


if HAS_GPU:

    def test_gpu_kernels_refuse_what_would_give_a_wrong_total():
        def assign(totals):
            totals[0] = 1.0

        @cuda.jit(device=True, inline="never")
        def made():
            return sb.Accumulator()

        def dangle(x):
            x[0] = float(made())

        def double(x):
            x[0] = sb.mul(x[1], 2.0)

        with pytest.raises(Exception, match="setitem"):
            cuda.jit(assign)[1, 1](sb.accumulators(1))
        with pytest.raises(Exception, match="cannot return one"):
            cuda.jit(dangle)[1, 1](np.ones(1))
        kernel = cuda.jit(double)
        kernel[1, 1](np.ones(2))
        with pytest.raises(Exception, match=r"(?i)masked"):
            kernel[1, 1](np.ma.array([1.0, 2.0], mask=[False, True]))
        with pytest.raises(OverflowError, match="total 1 has no value"):
            sb.rounded(cuda.to_device(np.array([0, 0.5]).astype(sb.compact_dtype)))

    def test_gpu_shared_accumulators_and_local_double_doubles():
        @cuda.jit
        def kernel(x, totals, out):
            cuda.shared.array(1, np.int8)[0] = 0  # which leaves what follows unaligned, unless it asks
            tile = cuda.shared.array(2, sb.compact_dtype)
            own, typed = cuda.local.array(2, sb.dd), cuda.local.array(1, sb.dd.dtype)
            t, i = cuda.threadIdx.x, cuda.grid(1)
            if t < 2:
                sb.clear(tile, t)
            cuda.syncthreads()
            sb.atomic_add(tile, i % 2, x[i])
            cuda.syncthreads()
            if t < 2:
                sb.atomic_merge(totals, t, tile[t])
            own[i % 2], typed[0] = x[i], 1
            out[i] = (own[i % 2] + typed[0]).lo

        x, totals, out = wild(256), cuda.to_device(sb.accumulators(2)), np.empty(256)
        kernel[4, 64](x, totals, out)
        assert sb.rounded(totals.copy_to_host()).tolist() == [math.fsum(x[::2]), math.fsum(x[1::2])]
        assert out.tolist() == [float(Fraction(one) + 1 - Fraction(one + 1)) for one in x]

    @pytest.mark.parametrize("options", [{"lto": False}, {"debug": True, "opt": False}, {"lineinfo": True}])
    def test_gpu_kernels_link_under_other_options(options):
        @cuda.jit(**options)
        def kernel(totals, out):
            sb.atomic_add(totals, 0, 1e300)
            out[0], out[1] = sb.rounded(totals[0]), (sb.dd(1) / 3).lo

        out = np.zeros(2)
        kernel[1, 1](sb.accumulators(1, compact=True), out)
        assert math.isnan(out[0])
        assert out[1] == float(Fraction(1, 3) - Fraction(1 / 3))


def test_line_information_links_into_machine_code():
    """As for a card, with NVIDIA's own linker. Under `samebits run`, the hook would hide a failure."""
    from numba.cuda.compiler import compile_cuda, kernel_fixup

    def kernel(x):
        x[0] = sb.add(x[0], x[1])

    compiled = compile_cuda(kernel, numba.void, (numba.float64[:],), lineinfo=True, cc=(9, 0), lto=True)
    kernel_fixup(compiled.library.get_function(compiled.fndesc.llvm_func_name), debug=False)
    assert compiled.library.get_cubin((9, 0, "")).code.startswith(b"\x7fELF")


def test_threads_of_a_prange_share_accumulators():
    @numba.njit(parallel=True)
    def total(x, given):
        totals, shared, out = sb.accumulators(len(x), compact=True), sb.Accumulator(), np.empty(len(x))
        for i in numba.prange(len(x)):
            own = sb.Accumulator()
            own.add(x[i])
            shared.merge(own)
            given.add(x[i])
            sb.atomic_add(totals, 0, x[i])
        for i in numba.prange(len(x)):  # which must not be fused with the loop above
            out[i] = sb.rounded(totals[0])
        return shared, sb.rounded(totals), out

    x, given = wild(100_000), sb.Accumulator()
    shared, totals, out = total(x, given)
    assert {float(shared), float(given), totals[0], *out} == {math.fsum(x)}


@pytest.mark.parametrize("wrong", [0, 999])
def test_an_error_on_any_thread_of_a_prange_is_raised(wrong):
    totals = sb.accumulators(1)
    with pytest.raises(RuntimeError, match="prange raised an exception"):
        count_in_parallel(totals, wrong)
    totals[:] = 0
    count_in_parallel(totals, -1)
    assert sb.rounded(totals[0]) == 1000


@numba.njit(parallel=True)
def count_in_parallel(totals, wrong):
    for i in numba.prange(1000):
        sb.atomic_add(totals, 1 if i == wrong else 0, 1.0)


def test_dd_crosses_into_njit_and_back():
    @numba.njit
    def halves(number, x):
        made = np.zeros(2, sb.dd)
        made[:] = x
        made[1] = number / 2 if number and not sb.dd(0) else 9
        return made, number / 2

    for given in THIRD, np.asarray(sb.dd.array([THIRD]))[0]:
        made, half = halves(given, 0.1)
        assert exact(half) == exact(made[1]) == exact(THIRD) / 2
        assert exact(made[0]) == 0.1


def test_parallel_code_makes_arrays_of_dd():
    @numba.njit(parallel=True)
    def thirds(count):
        zeros, ones = np.zeros(count, sb.dd), np.ones((count, 2), dtype=sb.dd)
        totals = np.zeros(1, sb.accumulator_dtype)
        for i in numba.prange(count):
            zeros[i] += ones[i, 1] / 3
            sb.atomic_add(totals, 0, zeros[i])
        return zeros, sb.rounded(totals[0]) * np.ones(count)

    numbers, totals = thirds(3)
    assert list(sb.dd.array(numbers)) == [sb.dd(1) / 3] * 3
    assert totals.tolist() == [1] * 3


def test_sum_and_dot_work_in_njit():
    @numba.njit
    def totals(x, y):
        return sb.sum(x), sb.sum(x, axis=-1), sb.dot(x[0], y[0]), sb.dot(x, y, 0), sb.sum(x[0], 0)

    x, y = wild(60).reshape(6, 10)[::-1, ::2], wild(30, 1).reshape(6, 5)
    whole, rows, dot, columns, first = totals(x, y)
    products = np.frompyfunc(lambda a, b: Fraction(a) * Fraction(b), 2, 1)(x, y)
    assert (whole, first, dot) == (math.fsum(x.flat), math.fsum(x[0]), float(products[0].sum()))
    assert rows.tolist() == [math.fsum(row) for row in x]
    assert columns.tolist() == products.sum(0).astype(float).tolist()
    with pytest.raises(ValueError, match="same shape"):
        totals(x, y[1:])


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (lambda totals: sb.atomic_add(totals, 2, 1.0), IndexError, "out of bounds"),
        (lambda totals: (sb.atomic_add(totals, 0, 1e300), sb.rounded(totals[0])), OverflowError, "compact"),
        (lambda totals: sb.atomic_add(totals, (0, 0), 1.0), numba.TypingError, "each of its 1 axes"),
        (lambda totals: sb.atomic_add(np.zeros(1), 0, 1.0), numba.TypingError, "from samebits.accumulators"),
        (lambda totals: sb.atomic_add(totals, 0, 1j), numba.TypingError, "a term must be"),
        (lambda totals: sb.atomic_merge(totals, 0, sb.Accumulator()), numba.TypingError, "into a compact"),
        (lambda totals: sb.mul(2**53 + len(totals) - 1, 1.0), ValueError, "more bits"),
        (lambda totals: sb.math.log(np.uint64(2**63 + 1)), ValueError, "more bits"),
        (lambda totals: sb.dd(-(2**53) - 1, 0), ValueError, "more bits"),
        (lambda totals: operator.setitem(totals, 0, 1.0), numba.TypingError, "setitem"),
        (lambda totals: sb.math.exp(1j), numba.TypingError, "takes float32"),
        (lambda totals: sb.sum(np.arange(3)), numba.TypingError, "array of float32 or float64"),
        (lambda totals: operator.setitem(np.zeros(1), 0, sb.dd(1)), numba.TypingError, "setitem"),
    ],
)
def test_njit_refuses_misuse(body, error, words):
    with pytest.raises(error, match=words):
        numba.njit(body)(sb.accumulators(2, compact=True))
