"""Kernels that share a name stay apart, and a finding's lines are ones that the user can open."""

import subprocess

import pytest

FAMILIES = """
    namespace heat { __global__ void step(float *a) { a[threadIdx.x + 40] = 1; } }
    namespace wave { __global__ void step(float *a) { a[threadIdx.x + 50] = 2; } }
    template <int N> __global__ void tile(float *a) { a[threadIdx.x + N] = 3; }
    __global__ void fill(float *a) { a[threadIdx.x + 70] = 4; }
    __global__ void fill(int *a) { a[threadIdx.x + 80] = 5; }
    namespace { __global__ void hidden(float *a) { a[threadIdx.x + 90] = 6; } }
    int main()
    {
        float *a;
        cudaMalloc(&a, 256);
        heat::step<<<1, 32>>>(a), wave::step<<<1, 32>>>(a), tile<0><<<1, 32>>>(a), tile<60><<<1, 32>>>(a);
        fill<<<1, 32>>>(a), fill<<<1, 32>>>((int *)a), hidden<<<1, 32>>>(a);
    }
"""
RACE = """
    from numba import cuda
    import numpy as np

    @cuda.jit
    def step(total):
        total[0] += 1

    def run():
        for kind in (np.float32, np.float64):
            step[1, 32](cuda.to_device(np.zeros(1, kind)))
"""
LIBRARY = """
    __global__ void add(int *total) { *total += 1; }
    extern "C" void count(int threads)
    {
        int *total;
        cudaMalloc(&total, 4), cudaMemset(total, 0, 4);
        add<<<1, threads>>>(total);
    }
"""


def kernels(result):
    return {each["kernel"]: (each["file"], each["line"]) for each in result.report["findings"]}


def test_namespaces_instances_and_overloads_each_have_their_own_finding(samebits):
    found = kernels(samebits("why", samebits.write("families.cu", FAMILIES)))
    lines = {"heat::step": 1, "wave::step": 2, "tile<60>": 3, "fill(float*)": 4, "fill(int*)": 5, "hidden": 6}
    assert found == {name: ("families.cu", line) for name, line in lines.items()}


@pytest.mark.parametrize(
    ("pattern", "chosen"),
    [
        ("step", {"heat::step", "wave::step"}),
        ("wave::*", {"wave::step"}),
        ("tile", {"tile<60>"}),
        ("fill(int\\*)", {"fill(int*)"}),
    ],
)
def test_a_pattern_matches_the_short_name_or_the_long_one(samebits, pattern, chosen):
    program = samebits.write_shared("families.cu", FAMILIES)
    assert set(kernels(samebits("why", "--kernel", pattern, program))) == chosen
    suppressed = samebits("why", "--suppress", f"fault:{pattern}", program).report["suppressed"]
    assert {each["kernel"] for each in suppressed} == chosen


@pytest.mark.parametrize(
    "main",
    [
        "import heat, wave2; heat.run(); wave2.run()",
        "import os, sys\nfor m in ('heat', 'wave2'): os.system(f'{sys.executable} -c \"import {m}; {m}.run()\"')",
    ],
    ids=["one process", "two processes"],
)
def test_python_kernels_of_one_name_stay_apart_but_their_overloads_do_not(samebits, main):
    samebits.write("heat.py", RACE)
    samebits.write("wave2.py", RACE)
    found = kernels(samebits("why", samebits.write("main.py", main)))
    assert sorted(found.values()) == [("heat.py", 6), ("wave2.py", 6)]
    assert "step" in found


def test_a_kernel_in_an_installed_package_has_its_own_line_and_the_callers(samebits):
    folder = samebits.write("env/lib/python3.11/site-packages/heat.py", RACE).parent
    result = samebits("why", samebits.write("main.py", "import heat\nheat.run()"), env={"PYTHONPATH": str(folder)})
    race = result.finding("race")
    assert (race["file"], race["line"]) == ("env/lib/python3.11/site-packages/heat.py", 6)
    assert race["called_from"] == {"file": "main.py", "line": 2}
    assert "6 | cuda.atomic.add(total, 0, 1)" in result.stderr
    assert "your call at main.py:2: 2 | heat.run()" in result.words


def test_a_library_that_pip_built_is_put_down_to_the_users_line_of_python(samebits):
    source = samebits.write("pip-install-x1y2/counter_ab12/count.cu", LIBRARY)
    (samebits.folder / "site-packages").mkdir()
    library = "site-packages/libcount.so"
    assert samebits("build", "nvcc", "-shared", "-Xcompiler=-fPIC", source, "-o", library).status == 0
    subprocess.run(["rm", "-r", source.parent.parent], check=True)
    main = f"import ctypes\nlibrary = ctypes.CDLL('./{library}')\nlibrary.count(32)\nlibrary.count(2048)"
    result = samebits("why", samebits.write("main.py", main))
    assert (result.finding("launch")["file"], result.finding("launch")["line"]) == ("main.py", 4)
    race = result.finding("race")
    assert (race["file"], race["line"], race["called_from"]["line"]) == ("counter_ab12/count.cu", 1, 3)
