"""samebits.testing.assert_same"""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from diffing import stepped, uniform
from samebits import dd
from samebits.testing import assert_same

X = uniform(5, 6)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (X, np.asfortranarray(X)),
        (X[::2, ::-1], X[::2, ::-1].tolist()),
        (1.5, np.float32(1.5)),
        ([1, 2], (1.0, 2.0)),
        ([np.nan, 1j], [np.nan, 1j]),
        ({"file": X, "n": 3}, {"n": 3, "file": X}),
        ([], []),
    ],
)
def test_equal_things_pass_and_others_do_not(a, b):
    assert_same(a, b)
    with pytest.raises(AssertionError, match="differ"):
        assert_same(a, {"n": 4} if isinstance(a, dict) else [7.0, 8.0])


def test_the_failure_is_the_commands_report(samebits):
    np.save(samebits.folder / "a.npy", X)
    np.save(samebits.folder / "b.npy", stepped(X, 2))
    with pytest.raises(AssertionError) as failure:
        assert_same(X, stepped(X, 2), ulps=1)
    assert "30 of 30 values differ, by up to 2 units in the last place" in str(failure.value)
    assert str(failure.value) == samebits("diff", "--ulps=1", "--label=a,b", "a.npy", "b.npy").stdout.rstrip()


@pytest.mark.parametrize("tolerance", [{"ulps": np.int64(2)}, {"rtol": 1e-15}, {"atol": 1e-13}])
def test_each_tolerance(tolerance):
    assert_same(X, stepped(X, 2), **tolerance)
    with pytest.raises(AssertionError):
        assert_same(X, stepped(X, 20), **tolerance)


@pytest.mark.parametrize("value", [None, "1.5", [2**70], np.ma.masked_array([1.0]), np.longdouble(1)], ids=repr)
def test_what_is_not_numbers_is_a_mistake_and_no_failure(value):
    with pytest.raises(TypeError, match=r"^b "):
        assert_same(1.5, value)


@pytest.mark.parametrize("other", [1.5, -1, 1j])
def test_a_list_never_rounds_an_integer(other):
    with pytest.raises(TypeError, match=f"b holds {2**63 + 1}"):
        assert_same([2**63, other], [2**63 + 1, other])


def test_double_doubles_are_compared_in_both_parts():
    assert_same(dd.array([1, "0.1"])[::-1], dd.array(["0.1", 1]))
    assert_same(dd("0.1"), dd("0.1"))
    with pytest.raises(AssertionError, match=r"5.6e-18 absolute"):
        assert_same(dd.array([1, "0.1"]), dd.array([1, 0.1]), ulps=1000)
    assert_same(dd("0.1"), dd("0.1") + 1e-30, rtol=1e-28)


def test_nested_dicts_with_strings(tmp_path):
    np.savez(tmp_path / "saved.npz", x=X, note="ok")
    with np.load(tmp_path / "saved.npz") as saved:
        assert_same({"run": saved}, {"run": {"note": "ok", "x": X}})
        with pytest.raises(AssertionError, match='run/note  differ: the string differs, "ok" against "no"'):
            assert_same({"run": saved}, {"run": {"note": "no", "x": X}})
    with pytest.raises(AssertionError, match="only 'u' and b has only 'v'"):
        assert_same({"u": X}, {"v": X})


@pytest.mark.parametrize("kind", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
def test_narrow_floats(kind):
    assert_same(X.astype(kind), X.astype(kind).astype(float))
    with pytest.raises(AssertionError, match=r"0\.5 absolute"):
        assert_same(kind(1.5), kind(2))


def test_nothing_but_nan_passes_with_a_warning():
    with pytest.warns(RuntimeWarning, match="only as NaN"):
        assert_same([np.nan] * 3, [np.nan] * 3)


def test_a_bad_tolerance_is_a_mistake_too():
    with pytest.raises(ValueError, match="not negative"):
        assert_same(1, 1, ulps=-1)


def test_numpy_is_imported_only_when_needed():
    check = "import samebits, sys; samebits.testing.assert_same; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", f"import sys; sys.path[:] = {sys.path!r}; {check}"], check=True)


@pytest.mark.parametrize("make", ["numba.cuda.to_device", "cupy.asarray"])
def test_device_arrays_are_copied_to_the_host(samebits, make):
    pytest.importorskip(make.split(".")[0])
    program = f"""
        import sys
        sys.path += {sys.path!r}
        import numpy, samebits, {make.rsplit(".", 1)[0]}
        x = numpy.arange(6.0).reshape(2, 3)
        samebits.testing.assert_same({make}(x), x)
        samebits.testing.assert_same({make}(x), numpy.where(x == 5, 6, x))
    """
    result = samebits("run", samebits.write("program.py", program))
    assert "AssertionError: differ: 1 of 6 values differs" in result.stderr
