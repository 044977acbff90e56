// Cooperative groups: tiles of a block, and a barrier across a whole grid.
#include "show.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace groups = cooperative_groups;

__device__ unsigned tiles(unsigned thread)
{
    auto tile = groups::tiled_partition<8>(groups::this_thread_block());
    return groups::reduce(tile, scramble(thread), groups::plus<unsigned>()) ^ groups::inclusive_scan(tile, thread);
}

__global__ void pass_around(unsigned *values)
{
    groups::grid_group grid = groups::this_grid();
    unsigned thread = grid.thread_rank(), value = thread;
    for (int round = 0; round < 4; round++) {
        values[thread] = value;
        grid.sync();
        value = scramble(value) + values[(thread + 100) % grid.size()];
        grid.sync();
    }
    values[thread] = value;
}

int main()
{
    SHOW(tiles);
    unsigned *values;
    check(cudaMalloc(&values, 6 * 64 * sizeof *values));
    void *arguments[] = {&values};
    check(cudaLaunchCooperativeKernel((void *)pass_around, 6, 64, arguments));
    print_values("pass_around", values, 6 * 64);
}
