"""`why` names the line at which the kernels part from the program's own CPU code."""

from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("ports.cu")


def line_of(comment):
    return 1 + [line.endswith("// " + comment) for line in PROGRAM.read_text().splitlines()].index(True)


@pytest.mark.parametrize(
    ("slip", "launch", "words"),
    [
        ("late-index", 26, "is element 42 of old"),
        ("wrong-rate", 1, "0.2001 comes from an argument"),
        ("short-loop", 1, "leaves out"),
        ("after-tree", 1, "63 is a constant"),
        ("dropped-term", 1, "where the CPU code computes"),
        ("transposed", 1, "transposed, as 8 by 8"),
        ("chaos-slip", 1, "3.8 comes from an argument"),
        ("wrong-shift", 1, "different integers"),
    ],
)
def test_a_slip_is_named_at_its_line_on_both_sides(samebits, slip, launch, words):
    result = samebits("why", PROGRAM, slip)
    first = result.report["findings"][0]
    assert (result.status, first["cause"], first["launch"]) == (1, "logic", launch)
    assert (first["line"], first["cpu_line"]) == (line_of("gpu " + slip), line_of("cpu " + slip))
    assert words in result.words


def test_the_example_holds_the_two_values(samebits):
    assert samebits("why", PROGRAM, "after-tree").finding("logic")["example"] == {"gpu": 63, "cpu": 64}


def test_an_input_that_the_host_narrowed_is_no_fault(samebits):
    result = samebits("why", PROGRAM, "narrow-input")
    first = result.report["findings"][0]
    assert (result.status, first["cause"], first["line"]) == (0, "narrowing", line_of("gpu narrow-input"))


@pytest.mark.parametrize(
    ("program", "verdict"),
    [
        ("chaos-regrouped", "within-spread"),
        ("midpoint", "another-method"),
        ("runge-kutta", "another-method"),
        ("known-solution", "another-method"),
        ("known-derivative", "another-method"),
        ("approximation", "another-method"),
    ],
)
def test_a_gap_with_no_slip_is_no_fault(samebits, program, verdict):
    result = samebits("why", PROGRAM, program)
    assert (result.status, result.report["cpu_result"]["verdict"]) == (0, verdict)
    assert "logic" not in result.causes


OTHER_METHODS = """
    import sys
    import cupy as cp, numpy as np
    x = np.random.default_rng(0).random(100)
    y = cp.asarray(x)
    if sys.argv[1] == "finer-grid":
        midpoints = "double x = (i + 0.5) * 0.03; y = 0.03 * sin(x) * x"
        cp.ElementwiseKernel("", "float64 y", midpoints)(y)
        x = np.linspace(0, 3, 2001)
        print(abs(y.get().sum() - np.trapezoid(np.sin(x) * x, x)))
    else:
        cp.ElementwiseKernel("", "float64 y", "for (int s = 0; s < 50; s++) y -= 0.014 * y")(y)
        print(np.allclose(y.get(), x * np.exp(-0.7)))
"""


@pytest.mark.parametrize("program", ["finer-grid", "failed-test"])
def test_another_method_in_numpy_is_no_fault(samebits, program):
    result = samebits("why", samebits.write("methods.py", OTHER_METHODS), program)
    assert (result.status, result.report["cpu_result"]["verdict"]) == (0, "another-method")
    assert ("a slip is not ruled out" in result.words) == (program == "failed-test")
