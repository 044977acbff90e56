"""Other front ends and other Pythons than the usual, test suites, and child processes."""

import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from conftest import ROOT

PACKAGES = Path(sysconfig.get_path("purelib"))

PROGRAM = """
    import math, numpy
    from {package} import cuda

    @cuda.jit(device=True)
    def excess(x):
        return x * x - 1.1

    @cuda.jit
    def kernel(x, squares, sines):
        i = cuda.grid(1)
        squares[i] = excess(x[i])
        sines[i] = math.sin(100 * x[i])

    def main():
        kernel[2, 256](numpy.linspace(1, 2, 512), numpy.zeros(512), numpy.zeros(512))

    if __name__ == "__main__":
        main()
        print(cuda.__file__)
"""


def assert_explained(result, launches=1, status=0):
    found = {(f["cause"], f["file"], f["line"]) for f in result.report["findings"]}
    assert found == {("contraction", "work.py", 6), ("math-function", "work.py", 12)}, result.stderr
    assert (result.status, result.report["launches"]) == (status, launches)


def environment_with(folder, packages):
    """The Python of a new environment that has these entries of ours, and nothing else."""
    venv.create(folder, symlinks=True)
    for package in packages:
        (folder / PACKAGES.relative_to(sys.prefix) / package.name).symlink_to(package)
    return folder / "bin/python"


def test_a_python_that_lacks_samebits_is_explained(samebits):
    others = [package for package in PACKAGES.iterdir() if not package.name.startswith("samebits")]
    python = environment_with(samebits.folder / "theirs", others)
    samebits.write("work.py", PROGRAM.format(package="numba"))
    assert_explained(samebits("why", python, "work.py"))


def test_numbas_built_in_target_is_explained(samebits):
    others = [package for package in PACKAGES.iterdir() if "numba_cuda" not in package.name]
    python = environment_with(samebits.folder / "theirs", others)
    samebits.write("work.py", PROGRAM.format(package="numba"))
    # It looks for a toolkit's layout, which the wheels do not have.
    toolkit, wheels = samebits.folder / "toolkit", PACKAGES / "nvidia/cu13"
    (toolkit / "nvvm").mkdir(parents=True)
    for link, target in {"lib64": "lib", "nvvm/lib64": "lib", "nvvm/libdevice": "nvvm/libdevice"}.items():
        (toolkit / link).symlink_to(wheels / target)
    result = samebits("why", python, "work.py", env={"CUDA_HOME": str(toolkit)})
    assert_explained(result)
    assert "numba_cuda" not in result.stdout
    assert result.finding("contraction")["array"] == "squares"


@pytest.mark.frameworks
def test_numba_cuda_mlir_is_explained(samebits):
    assert_explained(samebits("why", samebits.write("work.py", PROGRAM.format(package="numba_cuda_mlir"))))


@pytest.mark.frameworks
def test_numba_on_the_wheels_of_cuda_12_is_explained(samebits):
    environment = ROOT / "build/cuda-12"
    samebits.write("work.py", PROGRAM.format(package="numba"))
    result = samebits("why", "work.py", env={"VIRTUAL_ENV": str(environment)})
    assert_explained(result)
    assert result.stdout.startswith(str(environment))


def test_a_pytest_suite_and_its_child_processes_give_one_report(samebits):
    samebits.write("work.py", PROGRAM.format(package="numba"))
    samebits.write(
        "tests/test_work.py",
        """
        import multiprocessing, subprocess, sys, work

        def test_here():
            work.main()
            assert "a failure" == "still reported"

        def test_in_children():
            subprocess.run([sys.executable, "work.py"], check=True)
            child = multiprocessing.get_context("spawn").Process(target=work.main)
            child.start()
            child.join()
            assert child.exitcode == 0
        """,
    )
    result = samebits("why", sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "tests/")
    assert "1 failed, 1 passed" in result.stdout
    assert_explained(result, launches=3, status=3)
