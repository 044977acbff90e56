"""The library waits for the work that makes its inputs, and its results are ready where their library expects them.

Only a real card runs work late enough to show this: SAMEBITS_TEST_CARD=1 pytest -m '' tests/libsamebits/device
"""

import os
import subprocess
import sys

import numpy as np
import pytest
import samebits as sb

if "SAMEBITS_TEST_CARD" not in os.environ:
    pytest.skip("needs a card, PyTorch, CuPy and JAX; set SAMEBITS_TEST_CARD", allow_module_level=True)

import cupy
import cupyx
import torch
from numba import cuda, njit

pytestmark = pytest.mark.filterwarnings("ignore")
COUNT = 64


@cuda.jit
def fill_late(x, value):
    for _ in range(50):
        cuda.nanosleep(1_000_000)
    x[cuda.grid(1)] = value


@cuda.jit
def add_late(totals, value):
    for _ in range(50):
        cuda.nanosleep(1_000_000)
    sb.atomic_add(totals, 0, value)


def accumulated(x):
    total = sb.Accumulator()
    total.add(x)
    return total


def first(array):
    return array.copy_to_host()[0] if hasattr(array, "copy_to_host") else array[0]


compiled_sum = njit(lambda x: sb.sum(x))
ON_EITHER = {
    "sum": sb.sum,
    "dot": lambda x: sb.dot([1.0] * COUNT, x),
    "segments": lambda x: first(sb.sum_segments(x, [0, COUNT])),
    "several": lambda x: first(sb.sum_several(x)),
    "math": lambda x: sb.sum(sb.math.pow(x, 1)),
    "accumulator": accumulated,
}
ON_HOST = ON_EITHER | {
    "view": lambda x: 2 * sb.sum(x[::2]),
    "plain": lambda x: sb.sum(np.asarray(x)),
    "list": lambda x: sb.sum([x]),
    "buffer": lambda x: sb.sum(memoryview(x)),
    "scatter": lambda x: sb.scatter_add(np.zeros(1), [0] * COUNT, x)[0],
    "dd": lambda x: sum(sb.dd.array(x)),
    "njit": lambda x: compiled_sum(np.asarray(x)),
}


def check_totals(fill, total):
    """The first round also loads kernels, which waits for the card."""
    for value in 1.0, 2.0, 3.0:
        assert float(total(fill(value))) == value * COUNT


@pytest.mark.parametrize("call", ON_HOST)
@pytest.mark.parametrize("make", [cuda.managed_array, cuda.mapped_array])
@pytest.mark.parametrize("has_stream", [False, True])
def test_numbas_arrays_that_the_host_can_read(make, has_stream, call):
    stream = cuda.stream() if has_stream else 0
    x = make(COUNT, stream=stream)
    check_totals(lambda value: (fill_late[1, COUNT, stream](x, value), x)[1], ON_HOST[call])


@pytest.mark.parametrize("make", [cuda.managed_array, cuda.mapped_array])
def test_outputs_and_accumulators_that_the_host_can_read(make):
    stream = cuda.stream()
    out, totals = make(COUNT, stream=stream), make(1, sb.accumulator_dtype, stream=stream)
    for value in 1.0, 2.0, 3.0:
        fill_late[1, COUNT, stream](out, value)
        assert sb.scatter_add(out, [0], 0.5)[0] == value + 0.5
        for rounded in lambda: sb.rounded(totals)[0], lambda: sb.rounded(totals[0]):
            add_late[1, COUNT, stream](totals, 7.0)
            sb.clear(totals, 0)
            add_late[1, COUNT, stream](totals, value)
            assert rounded() == value * COUNT


@pytest.mark.parametrize("make", [cuda.pinned_array, cupyx.empty_pinned, None])
def test_pinned_memory_that_a_copy_is_filling(make):
    host = torch.empty(COUNT, dtype=torch.float64).pin_memory() if make is None else make(COUNT)
    stream, x = cuda.stream(), cuda.device_array(COUNT)

    def fill(value):
        fill_late[1, COUNT, stream](x, value)
        x.copy_to_host(np.asarray(host), stream)
        return host

    check_totals(fill, sb.sum)


def on_side_stream(library):
    """An array, a function that fills it late, and a context. The default stream does not wait for this one."""
    stream = torch.cuda.Stream()
    as_numba = cuda.external_stream(stream.cuda_stream)
    x, context = {
        "numba": lambda: (cuda.device_array(COUNT, stream=as_numba), torch.no_grad()),
        "cupy": lambda: (cupy.empty(COUNT), cupy.cuda.ExternalStream(stream.cuda_stream)),
        "torch": lambda: (torch.empty(COUNT, dtype=torch.float64, device="cuda"), torch.cuda.stream(stream)),
    }[library]()
    view = cuda.as_cuda_array(x, sync=False)
    return x, lambda value: (fill_late[1, COUNT, as_numba](view, value), x)[1], context


LIBRARIES = ["numba", "cupy", "torch"]


@pytest.mark.parametrize("call", ON_EITHER)
@pytest.mark.parametrize("library", LIBRARIES)
def test_arrays_on_a_stream_of_their_own(library, call):
    _, fill, context = on_side_stream(library)
    with context:
        check_totals(fill, ON_EITHER[call])


@pytest.mark.parametrize("source", LIBRARIES)
@pytest.mark.parametrize("target", LIBRARIES)
def test_an_output_on_another_stream(source, target):
    (_, fill, context), (out, fill_out, out_context) = on_side_stream(source), on_side_stream(target)
    if source == target != "numba":  # a library has one current stream
        out, fill_out, out_context = on_side_stream("numba")

    def copy(x):
        fill_out(-1.0)
        return sb.sum(sb.math.pow(x, 1, out=out))

    with context, out_context:
        check_totals(fill, copy)


def test_a_graph_of_cupys_replays_the_total():
    x, stream = cupy.ones(100_000), cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()
    with stream:
        stream.begin_capture()
        total = sb.sum(sb.math.exp2(x))
        graph = stream.end_capture()
        for value in 2, 3:
            x.fill(value)
            graph.launch()
            assert float(total) == 2**value * 100_000


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize("call", ["sb.dot(x, [1.0] * 4)", "sb.scatter_add(x, index, y)", "sb.Accumulator().add(x)"])
def test_a_graph_refuses_what_it_could_not_replay(library, call):
    """In a process of its own, since a failed capture can spoil later work."""
    start = {
        "cupy": "x, y, index = cupy.ones(4), cupy.ones(4), cupy.arange(4)\n"
        "stream = cupy.cuda.Stream(); stream.use(); stream.begin_capture()",
        "torch": "x, y, index = torch.ones(4).cuda(), torch.ones(4).cuda(), torch.arange(4).cuda()\n"
        "capture = torch.cuda.graph(torch.cuda.CUDAGraph()); capture.__enter__()",
    }[library]
    program = f"import {library}, samebits as sb\n{start}\ntry: {call}\nexcept Exception as error: print(error)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "captur" in done.stdout.lower(), done.stdout + done.stderr


def test_other_libraries_arrays_are_refused_until_they_are_wrapped():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    x = jax.numpy.ones(COUNT)
    for given in x, [x], [torch.ones(2, device="cuda")]:
        with pytest.raises(TypeError, match=r"wrap it|cannot be copied"):
            sb.sum(given)
    assert float(sb.sum(cupy.asarray(x))) == float(sb.sum(torch.from_dlpack(x))) == COUNT


def test_a_kernel_stops_with_a_message_at_a_wrong_index():
    program = (
        "import samebits as sb; from numba import cuda\n"
        "cuda.jit(lambda totals: sb.atomic_add(totals, 2, 1.0))[1, 1](sb.accumulators(2))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.returncode
    assert "the index of an accumulator is out of bounds" in done.stderr + done.stdout
