"""The library in plain Python, how it is imported, and its manual. It also runs the other files' tests of GPU code."""

import copy
import math
import os
import pickle
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import samebits as sb
from conftest import ROOT
from samebits import dd


def python(*words, **environment):
    done = subprocess.run([sys.executable, *words], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("file", ["test_python_compiled.py", "test_python_arrays.py"])
@pytest.mark.parametrize("package", ["numba", pytest.param("numba_cuda_mlir", marks=pytest.mark.frameworks)])
def test_on_the_engine(samebits, file, package):
    words = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "gpu and not torch", ROOT / "tests/python" / file]
    result = samebits("run", sys.executable, *words, env={"SAMEBITS_TEST_GPU": package})
    assert result.status == 0, result.stdout + result.stderr


def test_the_manuals_examples_print_what_it_says(samebits):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    program = "\n".join(examples)
    result = samebits("run", samebits.write("manual.py", program))
    assert result.status == 0, result.stderr
    assert result.stdout.splitlines() == re.findall(r"^print\(.*\)  # (.*)$", program, re.MULTILINE) != []


def test_importing_loads_no_other_package():
    program = "import sys, samebits; print(samebits.__version__, {'numpy', 'numba', 'cloudpickle'} & set(sys.modules))"
    assert re.fullmatch(r"\d+\.\d+\.\d+ set\(\)\n", python("-c", program))


def test_numba_learns_the_library_in_either_order_and_caches_it(tmp_path):
    (tmp_path / "cached.py").write_text(
        textwrap.dedent("""
        import sys
        __import__(sys.argv[1])
        import numba, samebits

        @numba.njit(cache=True)
        def third(numbers, totals):
            samebits.atomic_add(totals, 0, numbers[0] / samebits.math.exp2(1) / 1.5)
            return samebits.rounded(totals[0])

        print(third(samebits.dd.array([1]), samebits.accumulators(1)), len(third.stats.cache_hits))
        """)
    )
    assert python(tmp_path / "cached.py", "numba") == f"{1 / 3} 0\n"
    assert python(tmp_path / "cached.py", "samebits") == f"{1 / 3} 1\n"


def test_a_kernel_comes_back_from_the_cache(samebits):
    program = samebits.write(
        "cached.py",
        """
        from numba import cuda
        import samebits

        def third(numbers, divisor):
            numbers[0] /= divisor

        for _ in range(2):
            kernel, numbers = cuda.jit(cache=True)(third), samebits.dd.array([1])
            kernel[1, 1](numbers, samebits.dd(3))
            print(f"{numbers[0]:.30f}", len(kernel.stats.cache_hits))
        """,
    )
    result = samebits("run", program)
    assert result.stdout.split() == ["0." + "3" * 30, "0", "0." + "3" * 30, "1"], result.stderr


@pytest.mark.parametrize(
    ("statement", "words", "causes"),
    [
        ("samebits.atomic_add(totals, n, 1.0)", "the index of an accumulator is out of bounds", ["out-of-bounds"]),
        ("x[0] = samebits.mul(2**53 + n, 1.0)", "more bits than a float64", []),
        ("x[0] = samebits.rounded(totals[0])", "assigned or cast", []),
    ],
)
def test_a_kernel_fails_an_assertion_where_the_cpu_would_raise(samebits, statement, words, causes):
    program = f"""
        import numpy as np, samebits
        from numba import cuda
        @cuda.jit
        def kernel(totals, x, n):
            {statement}
        kernel[1, 1](np.ones(1, samebits.compact_dtype), np.zeros(1), 1)
        print("finished")
    """
    result = samebits("why", samebits.write("kernel.py", program))
    assert (result.stdout, result.causes) == ("", causes), result.stderr
    assert words in result.words


def test_a_missing_library_is_named():
    program = "import samebits\ntry: samebits.add(1, 2)\nexcept ImportError as error: print(error)"
    assert "/nowhere/lib/libsamebits.so" in python("-c", program, SAMEBITS="/nowhere/bin/samebits")


@pytest.mark.parametrize(
    "given", ["0.1", " 1_0.5e-40", Decimal("0.1"), Fraction(-2, 3), 10**40 + 1, np.uint64(2**64 - 1)]
)
def test_dd_is_the_nearest_to_what_it_is_given(given):
    exact = Fraction(
        Decimal(given) if isinstance(given, str) else given.item() if isinstance(given, np.generic) else given
    )
    number = dd(given)
    assert (number.hi, number.lo) == (float(exact), float(exact - Fraction(float(exact))))
    assert abs(eval(repr(number)) / number - 1) < 1e-31
    assert pickle.loads(pickle.dumps(number)) == number


def test_dd_shows_its_digits():
    assert repr(dd(1) / 7) == "dd('0.14285714285714285714285714285714')"
    assert f"{dd(2).sqrt():.30f} {dd(0.5)} {-dd(0)}" == "1.414213562373095048801688724210 0.5 -0.0"
    assert repr(dd.array([[1, "0.1"]])) == "dd.array([['1', '0.10000000000000000000000000000000']])"


def test_dd_beyond_its_range():
    assert [str(dd(one)) for one in ("1e999999999", -(10**400), "nan", "1e-999999999")] == ["inf", "-inf", "nan", "0.0"]
    assert (dd(1) / 0).hi == math.inf
    assert math.isnan(dd(-1).sqrt().hi)
    assert dd("nan") != dd("nan")


def test_dd_compares_and_hashes_as_other_numbers_do():
    assert len({dd(2**70 + 1), 2**70 + 1, dd(0.5), 0.5}) == 2
    assert dd(1, 1e-40) > 1.0 > dd(1, -1e-40)
    assert dd(Fraction(1, 3)) != Fraction(1, 3)
    assert np.float32(0.5) * dd(3) == np.float64(3) / dd(2) == 1.5


def test_numpy_keeps_a_double_doubles_value():
    plain = np.ones(3, dd)
    plain[1], plain[2] = dd("0.1"), np.float32(0.5)
    numbers = dd.array(plain)
    first = numbers[0]
    numbers[0] = 2**70 + 1
    assert [first, *numbers] == [1, 2**70 + 1, dd("0.1"), 0.5]


def test_an_accumulator_is_exact_from_any_number_of_threads():
    terms, total = [1e300, 0.1, -1e300, np.float32(0.3), 2**70 + 1, -(2**70), dd("0.7")] * 300, sb.Accumulator()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(total.add, terms))
    assert float(total) == float(sum(Fraction(*dd(term).as_integer_ratio()) for term in terms))


def test_equal_totals_have_equal_bytes_which_keep_everything():
    first, second = sb.Accumulator(), sb.Accumulator(compact=True)
    first.add([1e30, 2.0**-100])
    second.add_product(2.0**-50, 2.0**-50)
    second.add(1e30)
    assert first.to_bytes() == second.to_bytes()
    assert first.to_bytes() in pickle.dumps(first)
    for twin in sb.Accumulator.from_bytes(first.to_bytes()), pickle.loads(pickle.dumps(second)), copy.copy(first):
        twin.add(-1e30)
        assert float(twin) == 2.0**-100
    assert float(first) == 1e30


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8"])
def test_a_plain_vector_gives_what_any_other_array_does(dtype):
    x, y = np.array([[2.0**80, 1, -(2.0**80), 0.5], [3, 1, 3, 2]], dtype)
    results = sb.sum(x), sb.sum(x[None]), sb.dot(x, y), sb.dot(x[::-1], y[::-1]), sb.sum(x[:0])
    assert results == (1.5, 1.5, 2, 2, 0)
    assert {type(result) for result in results} == {x.dtype.type}


def test_arrays_of_our_types_survive_a_file(tmp_path):
    totals = sb.accumulators(2)
    sb.atomic_add(totals, 1, 0.1)
    np.savez(tmp_path / "saved.npz", totals=totals, numbers=dd.array(["0.1"]))
    with np.load(tmp_path / "saved.npz") as saved:
        assert sb.rounded(saved["totals"]).tolist() == [0, 0.1]
        assert dd.array(saved["numbers"])[0] == dd("0.1")


def overflowed():
    total = sb.Accumulator(compact=True)
    total.add(1e300)
    return total


@pytest.mark.parametrize(
    ("misuse", "error", "words"),
    [
        (lambda: dd("one"), ValueError, "one"),
        (lambda: dd(1j), TypeError, "complex"),
        (lambda: dd(1) + Fraction(1, 3), TypeError, "unsupported"),
        (lambda: dd(2) ** 0.5, TypeError, "unsupported"),
        (lambda: sb.accumulators(2).astype(float), TypeError, "cast"),
        (lambda: np.copyto(np.zeros(2), sb.accumulators(2, compact=True), "unsafe"), TypeError, "cast"),
        (lambda: sb.sum(sb.accumulators(2)), TypeError, "not accumulators; samebits.rounded"),
        (lambda: sb.math.exp(dd.array([1])), TypeError, "not double-doubles"),
        (lambda: sb.add(np.ones(2), 1), TypeError, "ndarray"),
        (lambda: sb.atomic_add(sb.accumulators(2), 2, 1.0), IndexError, "out of bounds"),
        (lambda: sb.atomic_add(sb.accumulators((2, 2)), 0, 1.0), IndexError, "2 axes"),
        (lambda: sb.atomic_add(sb.accumulators(2), 0.0, 1.0), TypeError, "integer"),
        (lambda: sb.atomic_add(np.zeros(2), 0, 1.0), TypeError, "samebits.accumulators"),
        (lambda: sb.Accumulator().add(3**200), ValueError, "more bits"),
        (lambda: sb.Accumulator().merge(1.0), TypeError, "not float"),
        (lambda: sb.Accumulator(compact=True).merge(sb.Accumulator()), TypeError, "into a compact"),
        (lambda: sb.Accumulator.from_bytes(b"junk"), ValueError, "bytes"),
        (lambda: float(overflowed()), OverflowError, "compact"),
        (lambda: float(copy.copy(overflowed())), OverflowError, "compact"),
    ],
)
def test_misuse(misuse, error, words):
    with pytest.raises(error, match=words):
        misuse()
