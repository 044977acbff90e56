"""Streams race exactly when CUDA's manual promises no order between them."""

from pathlib import Path

import pytest
from conftest import Samebits

ORDERED = """
    recorded-again-after-wait event-outlives-stream through-a-third own-default-stream-and-legacy
    before-pageable-upload pinned-upload managed-upload pinned-fill managed-fill pinned-halves lifetime-in-order
    host-function callback stream-query event-query graph-in-two-streams earlier-part-ordered
    middle-rewritten interleaved
"""
UNORDERED = """
    recorded-again new-event new-stream new-stream-after-event two-heirs own-default-streams
    pageable-upload device-copy device-fill pinned-fill-async through-pinned pinned-to-pageable
    used-before-allocation freed-before-use freed-by-host free-of-pool-memory after-host-function
    graph-and-stream two-graphs graph-with-host-node
    far-back middle-rewritten-and-used rest-after-rewriting scattered older-reader
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory, build_cache):
    builder = Samebits(tmp_path_factory.mktemp("streams"), build_cache)
    built = builder("build", "nvcc", Path(__file__).parent / "faults/streams.cu", "-o", "streams")
    assert built.status == 0, built.stderr
    return builder.folder / "streams"


def test_work_races_exactly_when_nothing_orders_it(samebits, program):
    expected = dict.fromkeys(ORDERED.split(), (0, set())) | dict.fromkeys(UNORDERED.split(), (1, {"race"}))
    results = {case: samebits("why", program, case) for case in expected}
    assert {case: (result.status, set(result.causes)) for case, result in results.items()} == expected


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("used-before-allocation", "may be used before its stream has allocated it"),
        ("freed-by-host", "cudaFree does not wait for memory from cudaMallocAsync"),
        ("pageable-upload", "Even a blocking call may return before"),
        ("scattered", "to[0]"),
    ],
)
def test_a_race_is_told_in_its_own_words(samebits, program, case, words):
    assert words in samebits("why", program, case).words


def test_an_order_that_rests_on_a_host_function_is_owned_up_to(samebits, program):
    assert any("host function" in note for note in samebits("why", program, "host-function").report["unchecked"])


def test_random_programs_race_exactly_when_their_own_bookkeeping_says_so(samebits):
    assert samebits("build", "nvcc", Path(__file__).parent / "faults/random_streams.cu", "-o", "random").status == 0
    for seed in range(20):
        assert [samebits("why", "./random", seed, *last).status for last in ([], ["racing"])] == [0, 1], seed


def test_numbas_ordinary_use_of_streams_is_no_race(samebits):
    source = """
        import numpy
        from numba import cuda

        @cuda.jit
        def scale(out, values, factors):
            out[cuda.grid(1)] = values[cuda.grid(1)] * factors[0]

        factors = cuda.to_device(numpy.array([3]))
        values, results = cuda.pinned_array(128, int), cuda.pinned_array(128, int)
        values[:] = range(128)
        streams = [cuda.stream() for _ in range(4)]
        for part, stream in zip(numpy.s_[:32, 32:64, 64:96, 96:], streams):
            out = cuda.device_array(32, int, stream=stream)
            scale[1, 32, stream](out, cuda.to_device(values[part], stream), factors)
            out.copy_to_host(results[part], stream)
        event = cuda.event()
        event.record(streams[3])
        event.wait(streams[0])
        scale[1, 32, streams[0]](out, out, factors)
        cuda.synchronize()
        print(results.sum(), out[31])
    """
    result = samebits("why", samebits.write("parts.py", source))
    assert (result.status, result.stdout) == (0, "24384 1143\n"), result.stderr
