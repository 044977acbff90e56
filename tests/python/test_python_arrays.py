"""The library on whole arrays, of each kind that it takes. The expected values come from exact fractions.

The tests on a GPU exist only where SAMEBITS_TEST_GPU is set. test_python_library.py sets it, under `samebits run`.
Its value is the package whose `cuda` makes Numba's arrays.
"""

import importlib
import math
import os
from decimal import Decimal, localcontext
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
import samebits as sb

HAS_GPU = "SAMEBITS_TEST_GPU" in os.environ
if HAS_GPU:
    cuda = importlib.import_module(os.environ["SAMEBITS_TEST_GPU"] + ".cuda")
pytestmark = pytest.mark.filterwarnings("ignore:Grid size")
fractions = np.vectorize(lambda x: Fraction(float(x)), otypes=[object])


def library_named(name):
    """How to move an array there and back, and the class of its arrays."""
    if name == "numpy":
        return SimpleNamespace(put=np.array, get=np.asarray, kind=np.ndarray | np.generic)
    if name == "gpu-numba":
        return SimpleNamespace(
            put=cuda.to_device, get=lambda array: array.copy_to_host(), kind=cuda.devicearray.DeviceNDArray
        )
    if name == "gpu-cupy":
        import cupy

        return SimpleNamespace(put=cupy.array, get=cupy.asnumpy, kind=cupy.ndarray)
    import torch

    device = "cuda" if name == "gpu-torch" else "cpu"
    return SimpleNamespace(
        put=lambda array: torch.tensor(array, device=device), get=lambda array: array.cpu().numpy(), kind=torch.Tensor
    )


@pytest.fixture(
    params=[
        "numpy",
        pytest.param("torch", marks=pytest.mark.frameworks),
        *["gpu-numba", "gpu-cupy", "gpu-torch"] * HAS_GPU,
    ]
)
def lib(request):
    library = library_named(request.param)
    library.name = request.param

    def values(result):
        assert isinstance(result, library.kind)
        return library.get(result).tolist()

    library.values = values
    return library


def wild(*shape, seed=0, dtype=np.float64):
    random = np.random.default_rng(seed)
    return (random.standard_normal(shape) * 2.0 ** random.integers(-40, 40, shape)).astype(dtype)


def nearest(exact):
    return np.asarray(exact).astype(float).tolist()


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
def test_sum_along_axes_of_a_strided_array(lib, axis):
    x = wild(4, 10, 6)
    for keepdims in False, True:
        result = sb.sum(lib.put(x)[:, 1::2], axis=axis, keepdims=keepdims)
        assert lib.values(result) == nearest(fractions(x[:, 1::2]).sum(axis, keepdims=keepdims))


def test_sum_rounds_once_to_the_type_asked_for(lib):
    x = lib.put(np.array([1, 2.0**-24, 2.0**-100], np.float32))
    assert lib.get(sb.sum(x)).dtype == np.float32
    assert float(sb.sum(x)) == 1 + 2.0**-23
    assert float(sb.sum(x, dtype=np.float64)) == 1 + 2.0**-24
    out = lib.put(np.full(3, 7.0))
    part = out[1:2]
    assert sb.sum(x, out=part, keepdims=True) is part
    assert lib.values(out) == [7, 1 + 2.0**-24, 7]


def test_empty_arrays_and_those_with_no_axes(lib):
    assert lib.values(sb.sum(lib.put(np.empty((0, 3))), axis=0)) == [0, 0, 0]
    assert lib.get(sb.sum(lib.put(np.empty((0, 3))), axis=1)).shape == (0,)
    assert lib.values(sb.dot(lib.put(np.empty(0)), [])) == 0
    assert lib.values(sb.sum(lib.put(np.array(2.5)))) == 2.5
    assert lib.values(sb.math.exp2(lib.put(np.array(3.0)))) == 8
    assert lib.values(sb.math.exp(lib.put(np.empty(0)))) == []
    assert lib.values(sb.scatter_add(lib.put(np.ones(2)), [], [])) == [1, 1]


def test_reversed_and_transposed_arrays(lib):
    x, y = wild(5, 7), wild(5, 7, seed=1)
    flip = (lambda a: a.T.flip(1).T) if "torch" in lib.name else (lambda a: a[::-1])
    result = sb.dot(flip(lib.put(x)), lib.put(np.asfortranarray(y)), axis=1)
    assert lib.values(result) == nearest((fractions(x[::-1]) * fractions(y)).sum(1))


def test_dot_of_whole_arrays_and_of_rows_with_a_vector(lib):
    x, y = wild(5, 7), wild(5, 7, seed=1)
    assert lib.values(sb.dot(lib.put(x), lib.put(y))) == nearest((fractions(x) * fractions(y)).sum())
    assert lib.values(sb.dot(lib.put(x), y[0].tolist(), axis=-1)) == nearest(fractions(x) @ fractions(y[0]))


def test_segments_and_several_totals(lib):
    x, y, offsets = wild(50), wild(50, seed=1), np.array([2, 2, 9, 50], np.int32)
    a, b = fractions(x), fractions(y)
    assert lib.values(sb.sum_segments(lib.put(x), lib.put(offsets))) == nearest([0, a[2:9].sum(), a[9:].sum()])
    assert lib.values(sb.sum_segments(lib.put(x), [0, 9], y=lib.put(y))) == nearest([a[:9] @ b[:9]])
    x, y = lib.put(x), lib.put(y)
    assert lib.values(sb.sum_several(x, (x, y), (y, y))) == nearest([a.sum(), a @ b, b @ b])


@pytest.mark.parametrize(("index_shape", "row"), [((200,), ()), ((10, 20), ()), ((200,), (3,))])
def test_scatter_add_rounds_each_element_once(lib, index_shape, row):
    start, values = wild(7, *row), wild(*index_shape, *row, seed=1)
    index = np.random.default_rng(2).integers(0, 6, index_shape)
    expected = fractions(start)
    np.add.at(expected, index, fractions(values))
    out = lib.put(start)
    assert sb.scatter_add(out, lib.put(index), lib.put(values)) is out
    assert lib.values(out) == nearest(expected)


def test_scatter_add_broadcasts_its_values(lib):
    assert lib.values(sb.scatter_add(lib.put(np.zeros(2)), [1] * 10, 0.1)) == [0, 1]
    assert lib.values(sb.scatter_add(lib.put(np.zeros(2, np.float32)), 1, 3)) == [0, 3]
    if lib.name != "gpu-numba":
        index = lib.put(np.array([[0, 1], [1, 1]], np.uint8))
        assert lib.values(sb.scatter_add(lib.put(np.zeros(2)), index, [1, 10])) == [1, 21]


def test_math_is_correctly_rounded_broadcasts_and_works_in_place(lib):
    x, y = np.random.default_rng(3).uniform(0.1, 9, (2, 12))
    with localcontext(prec=60):
        logs = [float(Decimal(one).ln()) for one in x]
        powers = [[float(Decimal(a) ** Decimal(b)) for b in y] for a in x]
    assert lib.values(sb.math.pow(lib.put(x[:, None].copy()), lib.put(y))) == powers
    single = x.astype(np.float32)
    assert lib.values(sb.math.pow(lib.put(single), 2)) == (single * single).tolist()
    assert lib.values(sb.math.atan2(0.0, lib.put(-x))) == [math.pi] * 12
    x = lib.put(x)
    assert sb.math.log(x, out=x) is x
    assert lib.values(x) == logs


def test_an_accumulator_takes_arrays(lib):
    x, total = wild(30), sb.Accumulator()
    total.add(lib.put(x))
    total.add_product(lib.put(x), lib.put(x))
    total.add(-float(total))
    exact = fractions(x).sum() + fractions(x) @ fractions(x)
    assert float(total) == float(exact - Fraction(float(exact)))


MISUSES = [
    (lambda put, out: sb.sum(put(np.ones((2, 3), int)), 0, out=out), TypeError, "x must hold float32 or float64"),
    (lambda put, out: sb.sum(put(np.ones((2, 3), np.float16)), 0, out=out), TypeError, "not float16"),
    (lambda put, out: sb.math.exp(put(np.ones(3, complex)), out=out), TypeError, "not complex128"),
    (lambda put, out: sb.math.exp(put(np.ones(3, np.float32)), out=out), TypeError, "out holds float64"),
    (lambda put, out: sb.math.pow(put(np.ones(3, np.float32)), 0.1), TypeError, "y is not exact in float32"),
    (lambda put, out: sb.math.exp(put(np.ones(2)), out=out), ValueError, "shape"),
    (lambda put, out: sb.math.exp(out[:2], out=out[1:]), ValueError, "out overlaps x"),
    (lambda put, out: sb.sum(out, keepdims=True, out=out[:1]), ValueError, "out overlaps x"),
    (lambda put, out: sb.sum(put(np.ones((3, 2))), 0, out=out), ValueError, r"result has \(2,\)"),
    (lambda put, out: sb.sum(put(np.ones((2, 3))), 0, np.float32, out), TypeError, "out must hold float32"),
    (lambda put, out: sb.sum(out, dtype=int), TypeError, "dtype must be"),
    (lambda put, out: sb.sum(out, axis=1), IndexError, "axis 1 is out of bounds"),
    (lambda put, out: sb.sum(out, axis=(0, -1)), ValueError, "twice"),
    (lambda put, out: sb.dot(out, put(np.ones(1))), ValueError, r"y has \(1,\)"),
    (lambda put, out: sb.dot(out, put(np.ones((3, 1))), axis=-1), ValueError, r"y has \(3, 1\)"),
    (lambda put, out: sb.dot(out, put(np.ones(3, np.float32))), TypeError, "y holds float32"),
    (lambda put, out: sb.scatter_add(out, [0, 3], 1.0), IndexError, r"index\[1\] is 3"),
    (lambda put, out: sb.scatter_add(out, put(np.array([0, -1])), 1.0), IndexError, "is -1"),
    (lambda put, out: sb.scatter_add(out, put(np.zeros(2)), 1.0), TypeError, "index must hold integers"),
    (lambda put, out: sb.scatter_add(out, [True, False, True], 1.0), TypeError, "not bool"),
    (lambda put, out: sb.scatter_add(out, ([0], [1]), 1.0), TypeError, "one array"),
    (lambda put, out: sb.scatter_add(out, [0, 1], put(np.ones(3))), ValueError, "does not broadcast"),
    (lambda put, out: sb.scatter_add(out, [2, 1, 0], out), ValueError, "out overlaps values"),
    (lambda put, out: sb.scatter_add(out, [0, 1], [0.5, 2**53 + 1]), ValueError, "more bits"),
    (lambda put, out: sb.sum_segments(put(np.ones(4)), [0, 2, 1, 4], out=out), IndexError, "never fall"),
    (lambda put, out: sb.sum_segments(out, []), ValueError, "at least one"),
    (lambda put, out: sb.sum_several(*[put(np.ones(2))] * 2, [1.0], out=out), ValueError, "shape"),
    (lambda put, out: sb.rounded(out), TypeError, "samebits.accumulators"),
]


@pytest.mark.parametrize(("misuse", "error", "words"), MISUSES)
def test_misuse_raises_and_leaves_the_output_alone(lib, misuse, error, words):
    out = lib.put(np.array([1.0, 2, 3]))
    with pytest.raises(error, match=words):
        misuse(lib.put, out)
    assert lib.values(out) == [1, 2, 3]


def test_lists_numbers_and_unusual_numpy_inputs():
    x = wild(9)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    for given in x.tolist(), tuple(x), x.astype(">f8"), unaligned, memoryview(x), x.view(np.recarray):
        assert sb.sum(given) == math.fsum(x)
    assert sb.sum(np.broadcast_to(0.1, (10, 3)), axis=0).tolist() == [1, 1, 1]
    assert (sb.sum(range(5)), sb.sum(2.5), sb.sum([2**80, 1, -(2**80)]), sb.sum([])) == (10, 2.5, 1, 0)
    assert sb.math.exp2([1, 2]).tolist() == [2, 4]
    pairs = np.stack([x, x], 1)
    sb.math.pow(pairs[:, 0], 2, out=pairs[:, 1])  # interleaved, but with no element in common
    assert pairs[:, 1].tolist() == (x * x).tolist()


@pytest.mark.parametrize(
    ("misuse", "error", "words"),
    [
        (lambda: sb.sum(np.ma.masked_less([1.0, 2.0], 2)), TypeError, "masked"),
        (lambda: sb.sum(np.ones(2, np.longdouble)), TypeError, "not float128"),
        (lambda: sb.sum([Fraction(1, 3)]), TypeError, "not Fraction"),
        (lambda: sb.sum(None), TypeError, "not object"),
        (lambda: sb.sum(SimpleNamespace(__dlpack__=None)), TypeError, "from_dlpack"),
        (lambda: sb.sum(["1"]), TypeError, "must hold float32"),
        (lambda: sb.sum([10**400]), ValueError, "more bits"),
        (lambda: sb.sum(np.ones((1,) * 17)), ValueError, "limit is 16"),
        (lambda: sb.math.exp(2**53 + 1), ValueError, "more bits"),
        (lambda: sb.math.exp(np.float16(1)), TypeError, "not float16"),
        (lambda: sb.math.exp([1.0], out=[0.0]), TypeError, "out must be an array"),
        (lambda: sb.math.exp([1.0], out=np.frombuffer(bytes(8))), ValueError, "read-only"),
        (lambda: sb.math.exp([1.0], out=np.zeros(1, ">f8")), ValueError, "byte-swapped"),
        (lambda: sb.math.exp([1.0], out=np.zeros(1, np.uint8)), TypeError, "not uint8"),
        (lambda: sb.scatter_add(None, [0], [1.0]), TypeError, "out must be an array"),
        (lambda: sb.scatter_add(np.zeros(2), np.array([2**64 - 1]), 1.0), IndexError, "index"),
        (lambda: sb.scatter_add(np.ndarray((2, 2), float, np.zeros(3), 0, (8, 8)), 0, 1.0), ValueError, "each other"),
    ],
)
def test_numpy_misuse(misuse, error, words):
    with pytest.raises(error, match=words):
        misuse()


@pytest.mark.parametrize("name", ["numpy", *["gpu-numba"] * HAS_GPU])
def test_arrays_of_accumulators_gather_several_calls(name):
    lib, x = library_named(name), wild(6, 2)
    totals = lib.put(sb.accumulators(2))
    sb.sum(lib.put(x), axis=0, out=totals)
    sb.scatter_add(totals, [0, 1], nearest(-fractions(x).sum(0)))
    rests = [float(one - Fraction(float(one))) for one in fractions(x).sum(0)]
    assert lib.get(sb.rounded(totals)).tolist() == rests
    assert lib.get(sb.rounded(totals, np.float32)).tolist() == np.float32(rests).tolist()

    small, out = sb.accumulators(2, compact=True), lib.put(np.ones(2))
    sb.atomic_add(small, 1, 1e-300)
    with pytest.raises(OverflowError, match="compact"):
        sb.rounded(lib.put(small), out=out)
    assert lib.get(out).tolist() == [1, 1]


@pytest.mark.frameworks
def test_torch_tensors_that_need_care():
    import torch

    weights = torch.ones(3, requires_grad=True)
    with pytest.raises(ValueError, match="detach"):
        sb.sum(weights)
    with torch.no_grad():
        assert sb.sum(weights, dtype=torch.float64).dtype == torch.float64
    for tensor in torch.ones(3, dtype=torch.bfloat16), torch.ones(3).to_sparse(), torch.ones(3, device="meta"):
        with pytest.raises(TypeError, match=r"bfloat16|must be dense"):
            sb.sum(tensor)
    assert sb.sum(torch.tensor([1 + 2j]).conj().imag) == -2  # whose memory holds +2

    factor = torch.ones(3)
    product = (weights * factor).sum()
    sb.scatter_add(factor, [0], 1.0)
    with pytest.raises(RuntimeError, match="inplace"):
        product.backward()


if HAS_GPU:

    @pytest.mark.parametrize("maker", ["managed_array", "mapped_array", "pinned_array"])
    def test_gpu_work_is_awaited_before_the_cpu_reads_shared_memory(maker, monkeypatch):
        x, waits = getattr(cuda, maker)(4), []
        x[:] = 1
        monkeypatch.setattr("samebits.host_memory.synchronize", waits.append)
        assert (sb.sum(np.ones(4)), len(waits)) == (4, 0)
        for given in x, np.asarray(x), x[None, ::-1], [x]:
            waits.clear()
            assert sb.sum(given) == 4
            assert waits

    def test_gpu_and_cpu_arrays_do_not_mix_but_libraries_do():
        on_numba, on_cupy = (library_named(name).put(np.ones(3)) for name in ("gpu-numba", "gpu-cupy"))
        with pytest.raises(ValueError, match="x is on GPU 0, but y is on the CPU"):
            sb.dot(on_numba, np.ones(3))
        assert sb.dot(on_cupy, on_numba).get() == 3

    @pytest.mark.parametrize("name", ["gpu-numba", "gpu-cupy", "gpu-torch"])
    def test_gpu_work_goes_to_the_callers_stream(name, monkeypatch):
        lib, calls, call = library_named(name), [], sb.library.call
        monkeypatch.setattr(sb.library, "call", lambda *words: (calls.append(words[-1].value), call(*words)))
        if name == "gpu-numba":
            stream = cuda.stream()
            handle, result = int(stream.handle), sb.sum(cuda.to_device(np.ones(9), stream))
        elif name == "gpu-cupy":
            import cupy

            with cupy.cuda.Stream(non_blocking=True) as stream:
                handle, result = stream.ptr, sb.sum(lib.put(np.ones(9)))
        else:
            import torch

            with torch.cuda.stream(stream := torch.cuda.Stream()):
                handle, result = stream.cuda_stream, sb.sum(lib.put(np.ones(9)))
        stream.synchronize()
        assert (calls, float(result)) == ([handle], 9)
