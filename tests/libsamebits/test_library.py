"""samebits.compare and the cell magic, from a Python that is not under the command."""

import json
import subprocess
import sys

import numpy
import pytest

library = pytest.importorskip("samebits", reason="needs the package installed, as `make` does")

KERNEL = """
    import numpy
    from numba import cuda

    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        out[i] = x[i] * x[i] - 1.1

    x = numpy.linspace(1, 2, 256)
"""


def python(samebits, text):
    program = samebits.write("program.py", text)
    environment = samebits.environment | {"IPYTHONDIR": str(samebits.folder)}
    done = subprocess.run(
        [sys.executable, program], cwd=samebits.folder, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_compare_names_what_accounts_for_the_gap_and_leaves_the_arguments(samebits):
    printed = python(
        samebits,
        KERNEL
        + """
    import json, samebits

    def on_cpu(x, out):
        out[:] = x * x - 1.1

    def on_gpu(x):
        out = cuda.device_array_like(x)
        kernel[1, 256](x, out)
        return out

    out = numpy.zeros(256)
    fused = samebits.compare(on_cpu, kernel[1, 256], x, out)
    assert not out.any()
    other = samebits.compare(lambda x: x * x - 1.2, on_gpu, x)
    print(json.dumps([fused, str(fused), other]))
    """,
    )
    fused, text, other = json.loads(printed.splitlines()[-1])
    assert (fused["expect"]["verdict"], fused["expect"]["causes"]) == ("reproduced", ["contraction"])
    assert "7 | out[i] = x[i] * x[i] - 1.1" in text
    assert "samebits.child" not in text
    assert other["expect"]["verdict"] == "unexplained"


def test_compare_asks_which_of_several_outputs_is_meant():
    def both(a, b):
        a += 1
        b += 1

    with pytest.raises(ValueError, match="changes 2 of its arrays"):
        library.compare(both, both, numpy.zeros(1), numpy.zeros(1))


def test_compare_gives_a_report_when_the_gpu_function_returns_nothing():
    report = library.compare(lambda: 1.0, lambda: None)
    assert (report.status, report["launches"]) == (2, 0)


def test_a_cell_is_explained_with_its_own_lines_and_those_of_earlier_cells(samebits):
    cell = """%%samebits --fail-on none
@cuda.jit
def count(total):
    total[0] += cuda.grid(1)

out = numpy.zeros(256)
kernel[1, 256](x, out)
count[1, 64](numpy.zeros(1))
print("last", out[-1])
"""
    printed = python(
        samebits,
        f"""
        from IPython import InteractiveShell

        for cell in ("%load_ext samebits", {KERNEL!r}, {cell!r}):
            InteractiveShell.instance().run_cell(cell, store_history=True).raise_error()
        """,
    )
    assert "last 2.9\n" in printed
    assert "this-cell.py:4  race" in printed
    assert "4 | total[0] += cuda.grid(1)" in printed
    assert "| out[i] = x[i] * x[i] - 1.1" in printed
    assert "samebits.child" not in printed
