"""`why` finds the CPU result that a Python program holds its GPU result against, and changes nothing by looking."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "cpu_code"
EXPECTED = re.compile(r"  # ([^#]+) ~ (.+): (\w+)$")
PORT = """
import numpy as np
from numba import cuda, njit

@cuda.jit
def kernel(x, y):
    i = cuda.grid(1)
    y[i] = x[i] * 3 + {offset}

def on_gpu(x):
    y = cuda.device_array_like(x)
    kernel[1, x.size](cuda.to_device(x), y)
    return y.copy_to_host()

x = np.random.default_rng(0).random(64)
"""


def pairs_of(result):
    return {each["line"]: (each["array"], each["name"], each["found"]) for each in result.report["cpu_results"]}


@pytest.mark.parametrize("name", ["numba_pairs.py", "cupy_pairs.py"])
def test_every_pair_is_found_and_nothing_else(samebits, name):
    lines = enumerate((PROGRAMS / name).read_text().splitlines(), 1)
    expected = {number: match.groups() for number, line in lines if (match := EXPECTED.search(line))}
    result = samebits("why", PROGRAMS / name)
    assert "Traceback" not in result.stderr
    found = pairs_of(result)
    assert sorted(found) == sorted(expected)
    for line, parts in expected.items():
        assert all(a == b or b == "*" for a, b in zip(found[line], parts, strict=True)), (line, found[line])


def test_a_program_cannot_tell_that_it_is_instrumented(samebits):
    program = shutil.copy(PROGRAMS / "unchanged.py", samebits.folder)
    samebits.write("broken.py", "def")
    alone = subprocess.run([sys.executable, "-B", program], capture_output=True, text=True, check=False)
    result = samebits("why", program)
    assert "LookupError" in alone.stderr
    assert result.stdout == alone.stdout
    assert result.stderr.startswith(alone.stderr)


def test_pytest_assertions_are_pairs_whatever_is_cached(samebits, card):
    samebits.write("port.py", PORT.format(offset="1e-4"))
    samebits.write(
        "test_port.py",
        """
        import numpy as np
        from port import on_gpu, x

        def test_close():
            assert np.abs(on_gpu(x)[1:] - 3 * x[1:]).max() < 1e-3
        """,
    )
    environment = {name: value for name, value in samebits.environment.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    subprocess.run([*command, "--collect-only"], cwd=samebits.folder, env=environment, capture_output=True, check=True)
    cached = {path: path.read_bytes() for path in samebits.folder.glob("__pycache__/*")}
    assert len(cached) == 2

    result = samebits("why", "--on", "gpu", *command, env=card | {"CUDA_VISIBLE_DEVICES": "0"})
    assert pairs_of(result) == {5: ("on_gpu(x)[1:]", "3 * x[1:]", "subtracted")}
    assert (result.status, result.report["cpu_result"]["verdict"]) == (0, "accepted")
    assert {path: path.read_bytes() for path in samebits.folder.glob("__pycache__/*")} == cached


def test_a_cell_of_ipython_is_followed(samebits):
    cell = samebits.write("cell.ipy", PORT.format(offset=0) + "np.allclose(on_gpu(x), 3 * x)\n")
    result = samebits("why", sys.executable, "-m", "IPython", "--quick", cell, env={"IPYTHONDIR": str(samebits.folder)})
    assert list(pairs_of(result).values()) == [("on_gpu(x)", "3 * x", "tested")]


@pytest.mark.parametrize(
    ("decorator", "body"),
    [
        ("", "return [v * 3 + 0.25 for v in x.tolist()]"),
        ("@njit(cache=True)", "return np.add(x * 3, 0.25)"),
    ],
)
def test_the_second_run_logs_the_cpus_line(samebits, decorator, body):
    """The first run has filled Numba's cache by then."""
    text = f"{decorator}\ndef on_cpu(x):\n    {body}\nprint(np.allclose(on_gpu(x), on_cpu(x)))\n"
    program = samebits.write("port.py", PORT.format(offset=0.5) + text)
    lines = program.read_text().splitlines()
    finding = samebits("why", program).finding("logic")
    assert "+ 0.5" in lines[finding["line"] - 1]
    assert body in lines[finding["cpu_line"] - 1]


@pytest.mark.frameworks
def test_torch_compile_sees_the_original_code(samebits):
    program = samebits.write(
        "compiled.py",
        """
        import torch

        @torch.compile(backend="eager", fullgraph=True)
        def twice(t):
            return 2 * defined_later(t)

        def defined_later(t):
            return t + 1

        print(twice(torch.ones(1)).item())
        """,
    )
    # PyTorch counts its devices from this variable, which the fixture empties.
    assert samebits("why", "--on", "cpu", program, env={"CUDA_VISIBLE_DEVICES": "0"}).stdout == "4.0\n"


def test_a_package_installed_on_pythonpath_is_not_the_users(samebits):
    samebits.write("target/checking/__init__.py", "def gap(a, b):\n    return abs(a - b).max()")
    samebits.write("target/checking-1.0.dist-info/METADATA", "")
    source = (
        PORT.format(offset=1)
        + "import checking\ngpu = on_gpu(x)\nchecking.gap(gpu, x * 3 + 1)\nprint(gpu == x * 3 + 1)"
    )
    program = samebits.write("target/port.py", source)
    result = samebits("why", program, env={"PYTHONPATH": str(program.parent)})
    assert {Path(each["file"]).name for each in result.report["cpu_results"]} == {"port.py"}
