"""The race check on locks in other languages and builds, on cooperative groups, and where it has to give up."""

import pytest


def racing_kernels(result):
    return {f["kernel"] for f in result.report["findings"] if f["cause"] == "race"}


def test_a_numba_lock_that_races_only_in_the_other_order(samebits):
    program = """
        import numpy as np
        from numba import cuda

        @cuda.jit(device=True)
        def add(lock, total, fences):
            while cuda.atomic.cas(lock, 0, 0, 1) != 0:
                pass
            if fences:
                cuda.threadfence()
            total[0] += 1
            cuda.threadfence()
            cuda.atomic.exch(lock, 0, 0)

        @cuda.jit
        def careful(lock, total):
            add(lock, total, True)

        @cuda.jit
        def careless(lock, total):
            add(lock, total, cuda.grid(1) > 0)

        lock, total = cuda.to_device(np.zeros(1, np.int32)), cuda.to_device(np.zeros(1, np.int32))
        careful[3, 40](lock, total)
        careless[3, 40](lock, total)
        print(total.copy_to_host()[0])
    """
    result = samebits("why", samebits.write("locks.py", program))
    assert (result.stdout, racing_kernels(result)) == ("240\n", {"careless"}), result.stderr


def test_flags_are_known_through_calls_in_a_debug_build(samebits):
    program = """
        __device__ int lock, owner, ready, data;
        __device__ int peek(volatile int *flag) { return *flag; }
        __global__ void unlocks() {
            while (atomicCAS(&lock, 0, 1)) {}
            __threadfence(); owner = blockIdx.x; __threadfence();
            *(volatile int *)&lock = 0;
        }
        __global__ void waits() {
            if (blockIdx.x) { data = 1; __threadfence(); *(volatile int *)&ready = 1; return; }
            while (!peek(&ready)) {}
            __threadfence(); data++;
        }
        __global__ void overwrites() { *(volatile int *)&owner = blockIdx.x; }
        int main() { unlocks<<<3, 1>>>(); waits<<<2, 1>>>(); overwrites<<<2, 1>>>(); }
    """
    result = samebits("why", "--flags=-G", samebits.write("debug.cu", program))
    assert racing_kernels(result) == {"overwrites"}, result.stderr


def test_tiles_wider_than_a_warp_do_not_race(samebits):
    program = """
        #include <cooperative_groups.h>
        #include <cooperative_groups/reduce.h>
        namespace cg = cooperative_groups;
        __device__ int out[256];
        __global__ void sums(int rounds) {
            __shared__ int stage[256];
            auto tile = cg::tiled_partition<128>(cg::this_thread_block());
            int value = threadIdx.x;
            for (int round = 0; round < rounds; round++) {
                stage[threadIdx.x] = value;
                tile.sync();
                value = cg::reduce(tile, stage[threadIdx.x ^ 127] + value, cg::plus<int>());
                tile.sync();
            }
            out[threadIdx.x] = value;
        }
        int main() { sums<<<1, 256>>>(3); }
    """
    result = samebits("why", samebits.write("tiles.cu", program))
    assert (result.report["launches"], racing_kernels(result)) == (1, set()), result.stderr


LIMITS = """
    #include <cstdlib>
    __device__ int table[4096], sums[1024], lock;
    __device__ unsigned tickets;
    __global__ void reads(bool overwrites) {
        int sum = 0;
        for (int i = threadIdx.x; i < 4096; i += 32) sum += table[i];
        atomicAdd(&sums[blockIdx.x], sum);
        __threadfence();
        __syncthreads();
        if (!threadIdx.x && atomicInc(&tickets, ~0U) == gridDim.x - 1 && overwrites) table[4095] = 1;
    }
    __global__ void allocates() {
        free(malloc(4));
        while (atomicCAS(&lock, 0, 1)) {}
        __threadfence(); sums[0]++; __threadfence();
        atomicExch(&lock, 0);
    }
    int main(int, char **argv) {
        if (*argv[1] == 'a') allocates<<<2, 1>>>();
        else reads<<<*argv[1] == 'f' ? 100 : 800, 32>>>(*argv[1] != 'r');
    }
"""


@pytest.mark.parametrize(
    ("which", "phrase"),
    [("few", None), ("read-only", None), ("overwritten", "So many threads"), ("allocates", "in another order")],
)
def test_the_run_says_so_only_when_it_could_not_tell(samebits, which, phrase):
    result = samebits("why", "--all", samebits.write_shared("limits.cu", LIMITS), which)
    about_races = [sentence for sentence in result.report["unchecked"] if "races" in sentence]
    assert (result.report["launches"], racing_kernels(result)) == (1, set()), result.stderr
    assert [phrase in sentence for sentence in about_races] == ([True] if phrase else [])
