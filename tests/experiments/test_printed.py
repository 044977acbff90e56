"""Values that a kernel prints are results, just as those that it stores are."""

import re
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).parent / "programs/printed.cu"


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("where", ["cpu", "gpu"])
def test_every_cause_is_named_from_printed_values_alone(samebits, card, where):
    marked = {
        (number, found[1])
        for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
        if (found := re.search(r" // ([a-z-]+)$", line))
    }
    result = samebits("why", "--on", where, SOURCE, env=card if where == "gpu" else None)
    assert (result.status, result.report["unchecked"]) == (0, [])
    assert {(finding["line"], finding["cause"]) for finding in result.report["findings"]} == marked
    assert result.stdout.count("step 7:") == 1

    examples = {(finding["kernel"], finding["cause"]): finding for finding in result.report["findings"]}
    fused = examples["fused", "contraction"]
    assert fused["example"]["cpu"] == pytest.approx(np.float32(0.1) * np.float32(0.7) + np.float32(0.013), rel=1e-8)
    assert (fused["ulps"], fused["harmless"]) == (1, True)  # of the float, which printf is given as a double
    assert examples["skipping", "contraction"]["example"] == {"gpu": 3, "cpu": 2}
    assert examples["lose", "precision"]["example"]["exact"] == 1e-13
    for words in (
        f"value 2 of 2 printed at printed.cu:{line_of('step %d')}",
        f'the number of lines like "pass 0" printed at printed.cu:{line_of("pass %d")}',
        f"the number of lines printed at printed.cu:{line_of('not negative')} that the GPU does not print",
        "computes sqrt(-2) = nan",
    ):
        assert words in result.words
    assert re.search(r"the value printed at printed.cu:\d+ by thread \d+ of block \d", result.words)


def test_what_numba_and_cupy_print_is_compared(samebits):
    program = samebits.write(
        "case.py",
        r"""
        import cupy
        import numpy as np
        from numba import cuda

        @cuda.jit
        def in_numba(a, b):
            print("rest", a * b - 1, a > 2)

        in_numba[1, 1](1 - 2.0**-30, 1 + 2.0**-30)
        cuda.synchronize()
        source = 'extern "C" __global__ void in_cupy(float a) { printf("%g\\n", a * 1e30f); }'
        cupy.RawKernel(source, "in_cupy")((1,), (1,), (np.float32(2.0**-140),))
        cupy.cuda.Device().synchronize()
        """,
    )
    result = samebits("why", program)
    assert result.stdout == "rest -0.000000 False\n0\n"
    assert result.finding("contraction")["example"] == {"gpu": -(2.0**-60), "cpu": 0, "exact": -(2.0**-60)}
    assert result.finding("fast-math")["example"]["cpu"] == pytest.approx(2.0**-140 * 1e30)
    assert "the value printed at case.py:7" in result.words


def test_a_launch_that_prints_too_much_to_compare_says_so(samebits):
    program = samebits.write(
        "case.py",
        """
        from numba import cuda

        @cuda.jit
        def flood():
            print()

        flood[250, 1001]()
        cuda.synchronize()
        """,
    )
    assert "flood prints more than 250000 lines in a launch" in samebits("why", program).words
