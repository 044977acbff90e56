"""Under samebits, a CuPy program has the results and the order of work that it has with CuPy's own pools."""

import pytest

CORRECT = """
    import cupy, cupyx, numpy

    pool, x = cupy.get_default_memory_pool(), cupy.arange(64.0)
    x * 2 + 1
    stream = cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()
    with stream:
        cupy.empty(1000)
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        y = ((x * 2 + 1)[:50] * 2 + 1) * 2
        graph = stream.end_capture()
        for _ in range(2):
            graph.launch()
            x += 1
        stream.synchronize()
    print(y[3], pool.used_bytes(), pool.total_bytes())

    # Staging buffers and temporaries go round between two streams.
    streams, results = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)], []
    for step in range(12):
        with streams[step % 2]:
            results.append((cupy.asarray(numpy.full(60 - step, 1.0 * step)) * 2 + 1).get(
                out=cupyx.empty_pinned(60 - step), blocking=False))
    cupy.cuda.Device().synchronize()
    print(sum(result[0] for result in results))

    del x, y, graph
    pool.free_all_blocks()
    pool.set_limit(4096)
    for size in (4097, 1 << 39):
        try:
            cupy.empty(size, "int8")
        except cupy.cuda.memory.OutOfMemoryError:
            print("full", pool.total_bytes())
        pool.set_limit(0)
"""


@pytest.mark.parametrize("command", [["run"], ["run", "--as", "cpu"], ["why"]], ids=" ".join)
def test_graphs_streams_statistics_and_limits_are_as_with_cupys_own_pool(samebits, command):
    result = samebits(*command, samebits.write("correct.py", CORRECT))
    assert (result.status, result.stdout) == (0, "38.0 1024 9728\n144.0\nfull 0\nfull 0\n"), result.stderr


def test_a_sum_has_the_same_bits_when_it_is_explained(samebits):
    source = "import cupy\nprint(float(cupy.log(cupy.arange(5120, dtype='f') / 131 + 1).sum()).hex())"
    program = samebits.write("total.py", source)
    assert samebits("why", program).stdout == samebits("run", program).stdout != ""
    assert samebits("run", "--as", "cpu", program).status == 0


RACES = """
    import cupy, numpy

    def new_stream():
        cupy.cuda.Device().synchronize()
        return cupy.cuda.Stream(non_blocking=True)

    x, y, s, t = cupy.zeros(64), cupy.zeros(64), new_stream(), new_stream()
    with s:
        x += y + 1
    with t:
        cupy.negative(x)  # after a temporary has been freed

    new_stream()
    with cupy.cuda.Stream(non_blocking=True):
        x += 1
    with cupy.cuda.Stream(non_blocking=True):
        cupy.absolute(x)  # after a stream has been destroyed

    with new_stream():
        uploaded = cupy.asarray(numpy.ones(64))
    with t:
        cupy.sign(uploaded)  # after CuPy has asked whether the upload is done

    with s:
        cupy.get_default_memory_pool().free_all_blocks()
        early = cupy.ones(64)
    new_stream()
    with t:
        cupy.subtract(early, 1, out=y)
    del early
    with s:
        cupy.square(x[:60])  # into the memory that the pool has taken back
"""


def test_the_pool_and_its_uploads_hide_no_race(samebits):
    program = samebits.write("races.py", RACES)
    lines = [number for number, text in enumerate(program.read_text().splitlines(), 1) if "  # " in text]
    result = samebits("why", program)
    assert [(f["cause"], f["line"]) for f in result.report["findings"]] == [("race", line) for line in lines]
    assert "wait_event" in result.finding("race")["cure"]


POOLS = """
    import cupy

    def misuse(name):
        for size in (1000, 10):
            cupy.ones(size)
        cupy.ElementwiseKernel("T x", "T y", "y = x + 1", name + "_reads")(cupy.empty(10)).get()
        cupy.ElementwiseKernel("raw T x", "T y", "y = x[i + 1]", name + "_overruns")(cupy.ones(10), cupy.ones(10))

    misuse("default")
    pools = {
        "own": cupy.cuda.MemoryPool(),
        "ordered": cupy.cuda.MemoryAsyncPool(),
        "managed": cupy.cuda.MemoryPool(cupy.cuda.malloc_managed),
    }
    for name, pool in pools.items():
        with cupy.cuda.using_allocator(pool.malloc):
            misuse(name)
"""


def test_each_array_of_each_pool_has_its_own_bounds_and_starts_unwritten(samebits):
    result = samebits("why", samebits.write("pools.py", POOLS))
    expected = {("out-of-bounds", f"{name}_overruns") for name in ("default", "own", "ordered", "managed")}
    expected |= {("uninitialized", f"{name}_reads") for name in ("default", "own", "ordered", "managed")}
    assert {(f["cause"], f["kernel"]) for f in result.report["findings"]} == expected
