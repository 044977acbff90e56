"""What fast math does while compiling is named and undone, and the sign of zero counts."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "programs/folded.cu"
FAST = "--flags=-use_fast_math"


def pairs(result):
    """The GPU's and the host's value from each line."""
    return [line.split() for line in result.stdout.splitlines()]


def test_each_fold_is_named_at_its_line(samebits):
    marked = {n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if re.search(" // fast-math", line)}
    result = samebits("why", FAST, SOURCE)
    assert result.stdout == SOURCE.with_suffix(".txt").read_text()  # as an H200 printed it
    assert [gpu == host for gpu, host in pairs(result)] == [False] * 7 + [True]
    assert (result.status, result.report["unchecked"], set(result.causes)) == (0, [], {"fast-math"})
    assert {finding["line"] for finding in result.report["findings"]} == marked
    assert result.report["findings"][-1]["kernel"] == "zero_kernel"
    assert "only in the sign of zero" in result.words


@pytest.mark.parametrize("where", ["cpu", "gpu"])
def test_as_cpu_gives_the_hosts_values(samebits, card, where):
    result = samebits("run", "--as", "cpu", "--on", where, FAST, SOURCE, env=card if where == "gpu" else None)
    assert [gpu == host for gpu, host in pairs(result)] == [True] * 8


@pytest.mark.parametrize(("text", "is_folded"), [("x * factor", True), ("x / 4", False)])
def test_a_trace_says_when_its_columns_keep_a_fold(samebits, text, is_folded):
    line = next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)
    result = samebits("trace", "--at", f"folded.cu:{line}", FAST, SOURCE)
    assert len(result.report["trace"]) == 1
    assert ("every column of the trace keeps that" in result.words) == is_folded


def test_a_capture_keeps_the_build_without_fast_math(samebits):
    samebits("why", "--capture", "saved", FAST, SOURCE)
    assert samebits("why", "saved").finding("fast-math")["example"]["cpu"] == pytest.approx(0.5e-30 / 3e-41, rel=1e-4)


PYTHON = """
    import cupy
    import numpy as np
    from numba import cuda, float32
    from numba.cuda import libdevice

    @cuda.jit(fastmath=True)
    def in_numba(x):
        x[0] = x[0] * (abs(float32(3e-41)) + libdevice.floorf(float32(0.5)))
        x[1] = x[1] / float32(49)

    x = np.array([1e30, 5], np.float32)
    right = [x[0] * np.float32(3e-41), x[1] / np.float32(49)]
    in_numba[1, 1](x)
    in_cupy = cupy.ElementwiseKernel("float32 x", "float32 y", "float t = 0x1p-70f; y = x * (t * t)", "in_cupy")
    y = in_cupy(cupy.asarray(np.float32([2.0**100])))
    print(x[0] == right[0], x[1] == right[1], y.get()[0] == 2.0**-40)
    """


def test_numba_and_cupy_are_built_without_fast_math_too(samebits):
    program = samebits.write("case.py", PYTHON)
    result = samebits("why", program)
    assert result.stdout == "False False False\n"
    assert {(f["kernel"], f["cause"]) for f in result.report["findings"]} == {
        ("in_numba", "fast-math"),
        ("in_cupy", "fast-math"),
    }
    assert samebits("run", "--as", "cpu", program).stdout == "True True True\n"


def test_the_sign_of_zero_hides_no_later_difference_and_leads_only_when_it_matters(samebits):
    program = samebits.write(
        "case.py",
        """
        import numpy as np
        from numba import cuda

        @cuda.jit
        def later(a, b, c, out):
            out[0] = a * b + c

        @cuda.jit
        def only_zero(a, b, c, out):
            out[0] = a * b + c

        @cuda.jit
        def divided(a, b, c, out):
            out[0] = a * b + c

        @cuda.jit
        def invert(x):
            x[0] = 1 / x[0]

        for kernel in (later, only_zero):
            kernel[1, 1](-1e-200, 1e-200, 0.0, np.ones(1))
        later[1, 1](0.1, 0.7, 0.013, np.ones(1))
        x = cuda.to_device(np.ones(1))
        divided[1, 1](-1e-200, 1e-200, 0.0, x)
        invert[1, 1](x)
        x.copy_to_host()
        """,
    )
    findings = [f for f in samebits("why", program).report["findings"] if f["cause"] == "contraction"]
    assert [(f["kernel"], f["differing"], f["harmless"]) for f in findings] == [
        ("divided", 1, False),
        ("later", 1, True),
        ("only_zero", 0, True),
    ]
