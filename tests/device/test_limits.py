"""A card's registers, heap and stack limit a program here too, or the report says that it cannot tell."""

import re
from pathlib import Path

import pytest

LIMITS = Path(__file__).parents[1] / "intercept/recorded/limits.cu"


def test_a_launch_with_too_many_registers_is_a_fault_and_a_full_heap_is_told(samebits):
    source = re.sub(r"{unbounded<2>[^}]*}", "{unbounded<30>}", LIMITS.read_text())
    result = samebits("why", f"--flags=-I{LIMITS.parent}", samebits.write("limits.cu", source))
    assert (result.status, set(result.causes)) == (1, {"launch"})
    assert "a block has 897 threads, and at 70 registers each the limit is 896" in result.words
    assert "malloc returned null in take" in result.words


def test_a_limit_on_registers_given_to_nvcc_lets_the_launch_fit(samebits):
    printed = samebits("run", "--flags=-O1 -maxrregcount=64", LIMITS).stdout
    assert printed.count("at most 1024 threads") == 7


HEAVY = '''
    import cupy
    from numba import cuda, float64

    source = """extern "C" __global__ void heavy(double *a) {
        double v[60];
        for (int i = 0; i < 60; i++) v[i] = a[i];
        for (int r = 0; r < a[60]; r++) for (int i = 0; i < 60; i++) v[i] += v[(i + 1) % 60];
        for (int i = 0; i < 60; i++) a[i] = v[i];
    }""".replace("for (int i", '_Pragma("unroll") for (int i')

    def heavy(a):
        v = cuda.local.array(24, float64)
        for i in range(24):
            v[i] = a[i]
        for _ in range(int(a[24])):
            for i in range(24):
                v[i] += v[(i + 1) % 24]
        for i in range(24):
            a[i] = v[i]

    for options in [(), ("--maxrregcount=40",)]:
        print(cupy.RawKernel(source, "heavy", options).num_regs > 40)
    for limit in [None, 40]:
        kernel = cuda.jit("void(float64[::1])", max_registers=limit)(heavy)
        print(kernel.get_regs_per_thread() > 40)
'''


def test_cupy_and_numba_get_counts_that_heed_their_limits(samebits):
    result = samebits("run", samebits.write("heavy.py", HEAVY))
    assert result.stdout.split() == ["True", "False"] * 2, result.stderr


DOUBTFUL = """
    __device__ __noinline__ int depth(int n, int *calls) { return n ? ++*calls, depth(n - 1, calls) ^ *calls : 0; }
    __global__ void descend(int *calls) { *calls = 0, calls[1] = depth(100, calls); }
    __global__ void borrow(int bytes) { void *volatile block = malloc(bytes); free(block); }
    int main(int count, char **)
    {
        int *calls;
        cudaMalloc(&calls, 8);
        borrow<<<count > 1 ? 100 : 1, 32>>>(4096);
        if (count > 1)
            descend<<<1, 1>>>(calls);
    }
"""


@pytest.mark.parametrize("arguments", [[], ["much"]])
def test_a_stack_or_a_heap_that_may_not_suffice_on_a_card_is_owned_up_to(samebits, arguments):
    words = samebits("why", samebits.write_shared("doubtful.cu", DOUBTFUL), *arguments).words
    assert ["cudaLimitStackSize" in words, "cudaLimitMallocHeapSize" in words] == [bool(arguments)] * 2
