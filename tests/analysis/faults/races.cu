#include "support.cuh"

__global__ void counts_plainly(int *count)
{
    *count += 1; // counts_plainly: race | 124 of 128 updates were lost | atomicAdd
}

__global__ void counts_once_a_block(int *count)
{
    if (threadIdx.x == 0)
        *count += 1; // counts_once_a_block: race | lost none | of block 0 | of block 1
}

__global__ void counts_through_volatile(volatile int *count)
{
    *count += 1; // counts_through_volatile: race | 31 of 32 updates were lost
}

__global__ void counts_atomically(int *count)
{
    atomicAdd(count, 1);
}

__global__ void bins_in_shared(const int *in, int *out)
{
    __shared__ int bins[8];
    if (threadIdx.x < 8)
        bins[threadIdx.x] = 0;
    __syncthreads();
    bins[in[threadIdx.x] % 8]++; // bins_in_shared: race | updates to bins | 48 of 64
    __syncthreads();
    if (threadIdx.x < 8)
        out[threadIdx.x] = bins[threadIdx.x];
}

__global__ void last_writer_wins(int *out)
{
    *out = threadIdx.x; // last_writer_wins: race | different values
}

__global__ void raises_one_flag(int *found)
{
    *found = 1; // raises_one_flag: benign race | same value
}

__global__ void raises_one_flag_twice(volatile int *found)
{
    *found = 1;
    *found = 1;
}

__global__ void all_clear_then_last_sets(int *out, int *other)
{
    *out = 0;
    other[INDEX] = 1;
    if (INDEX == gridDim.x * blockDim.x - 1)
        *out = 5; // all_clear_then_last_sets: race | different values
}

__global__ void all_set_then_read(const int *in, int *out)
{
    __shared__ int table[4];
    for (int k = 0; k < 4; k++)
        table[k] = in[k]; // all_set_then_read: benign race
    out[threadIdx.x] = table[threadIdx.x % 4];
}

__global__ void reverses_without_barrier(int *data)
{
    __shared__ int stage[64];
    stage[threadIdx.x] = data[threadIdx.x];      // reverses_without_barrier: race | __syncthreads | stage[
    data[threadIdx.x] = stage[63 - threadIdx.x]; // reverses_without_barrier: race
}

__global__ void reverses(int *data)
{
    __shared__ int stage[64];
    stage[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = stage[63 - threadIdx.x];
}

__global__ void reuses_tile_early(const int *in, int *out, int tiles)
{
    __shared__ int tile[64];
    int sum = 0;
#pragma unroll 1
    for (int k = 0; k < tiles; k++) {
        tile[threadIdx.x] = in[64 * k + threadIdx.x]; // reuses_tile_early: race | __syncthreads
        __syncthreads();
        sum += tile[63 - threadIdx.x]; // reuses_tile_early: race
    }
    out[threadIdx.x] = sum;
}

__global__ void scans_in_place(int *data)
{
    __shared__ int sums[64];
    sums[threadIdx.x] = data[threadIdx.x];
    for (int distance = 1; distance < blockDim.x; distance *= 2) {
        __syncthreads();
        if (threadIdx.x >= distance)
            sums[threadIdx.x] += sums[threadIdx.x - distance]; // scans_in_place: race | __syncthreads
    }
    data[threadIdx.x] = sums[threadIdx.x];
}

__global__ void smooths_in_place(int *data, int n)
{
    int i = INDEX;
    if (i > 0 && i < n - 1)
        data[i] = data[i - 1] + data[i + 1]; // smooths_in_place: race | second array
}

__global__ void takes_barrier_for_global(int *data, int *out)
{
    data[INDEX] = INDEX; // takes_barrier_for_global: race | Blocks run in any order
    __syncthreads();
    out[INDEX] = data[(INDEX + 64) % 128]; // takes_barrier_for_global: race
}

__global__ void shares_global_within_block(int *data, int *out)
{
    data[INDEX] = INDEX;
    __syncthreads();
    out[INDEX] = data[INDEX ^ 63];
}

__global__ void clears_then_adds(int *total)
{
    if (INDEX == 0)
        *total = 0;
    __syncthreads();
    atomicAdd(total, 1); // clears_then_adds: race | plain and atomic
}

__global__ void overwrites_broadcast(int *data, int *out)
{
    out[threadIdx.x] = data[0];
    if (threadIdx.x == 0)
        data[0] = 7; // overwrites_broadcast: race | __syncwarp
}

__global__ void trusts_volatile_lanes(const int *in, int *out)
{
    __shared__ volatile int part[64];
    int t = threadIdx.x;
    part[t] = in[t];
    part[t + 32] = 0;
    __syncwarp();
#pragma unroll 1
    for (int half = 16; half; half /= 2)
        part[t] += part[t + half]; // trusts_volatile_lanes: race | running in step
    if (t == 0)
        *out = part[0];
}

__global__ void syncs_lanes(const int *in, int *out)
{
    __shared__ int part[64];
    int t = threadIdx.x, sum = in[t];
    part[t + 32] = 0;
    for (int half = 16; half; half /= 2) {
        part[t] = sum;
        __syncwarp();
        sum += part[t + half];
        __syncwarp();
    }
    if (t == 0)
        *out = sum;
}

__global__ void syncs_half_warps(int *out)
{
    __shared__ int part[32];
    part[threadIdx.x] = threadIdx.x;
    __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
    out[threadIdx.x] = part[threadIdx.x ^ 15];
}

__global__ void reads_past_half_warp(int *out)
{
    __shared__ int part[32];
    part[threadIdx.x] = threadIdx.x; // reads_past_half_warp: race
    __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
    out[threadIdx.x] = part[threadIdx.x ^ 16]; // reads_past_half_warp: race
}

__global__ void takes_syncwarp_for_block(int *out)
{
    __shared__ int part[64];
    part[threadIdx.x] = threadIdx.x; // takes_syncwarp_for_block: race | __syncthreads
    __syncwarp();
    out[threadIdx.x] = part[threadIdx.x ^ 32]; // takes_syncwarp_for_block: race
}

__global__ void takes_vote_for_sync(int *out)
{
    __shared__ int part[32];
    part[threadIdx.x] = threadIdx.x;
    int votes = __ballot_sync(FULL, out[threadIdx.x]);
    out[threadIdx.x] = votes + part[threadIdx.x ^ 1]; // takes_vote_for_sync: race | __syncwarp
}

// Warps 0 and 1 meet at a barrier of their own, and warp 2 does not.
__device__ void hand_over(int *out, int reader)
{
    __shared__ int box[32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    if (warp == 0) {
        box[lane] = lane;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (warp == 1) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
    }
    if (warp == reader)
        out[lane] = box[31 - lane]; // reads_outside_named_barrier: race | box[
}

__global__ void reads_after_named_barrier(int *out)
{
    hand_over(out, 1);
}

__global__ void reads_outside_named_barrier(int *out)
{
    hand_over(out, 2);
}

__global__ void writes_own_bytes(char *bytes)
{
    bytes[INDEX] += 1;
}

__global__ void mixes_sizes(int *words, int *out)
{
    if (threadIdx.x == 0)
        *out = words[0];
    if (threadIdx.x == 40)
        ((char *)words)[3] = 9; // mixes_sizes: race | thread 0 reads | thread 40 writes
}

__global__ void adds_at_block_scope(int *count)
{
    atomicAdd_block(count, 1); // adds_at_block_scope: race | block-scoped
}

__global__ void adds_within_block(int *counts)
{
    atomicAdd_block(&counts[blockIdx.x], 1);
}

__global__ void swaps_in_a_loop(int *product)
{
    int old = *product, assumed;
    do {
        assumed = old;
        old = atomicCAS(product, assumed, assumed * 3 % 1009);
    } while (old != assumed);
}

__global__ void exits_before_barrier(int *data, int n)
{
    __shared__ int stage[64];
    if (threadIdx.x >= n)
        return;
    stage[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = stage[n - 1 - threadIdx.x];
}

__global__ void exits_then_skips_barrier(int *data, int n)
{
    if (threadIdx.x >= n)
        return;
    data[threadIdx.x] += 1;
    __syncthreads();
    for (int half = n / 2; half; half /= 2)
        if (threadIdx.x < half) {
            data[threadIdx.x] += data[threadIdx.x + half];
            __syncthreads(); // exits_then_skips_barrier: barrier | skip it carry on
        }
}

// Every lane stores the warp's result, which the next round starts from.
__global__ void shares_reduced_value(int *data, int rounds)
{
    __shared__ int result;
    int value = data[threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        result = __shfl_sync(FULL, value, round); // shares_reduced_value: benign race
        __syncwarp();
        value += result;
        __syncwarp();
    }
    data[threadIdx.x] = value;
}

int main()
{
    counts_plainly<<<2, 64>>>(zeros(1));
    counts_once_a_block<<<2, 64>>>(zeros(1));
    counts_through_volatile<<<1, 32>>>(zeros(1));
    counts_atomically<<<2, 64>>>(zeros(1));
    bins_in_shared<<<1, 64>>>(ramp(64), zeros(8));
    last_writer_wins<<<1, 64>>>(zeros(1));
    raises_one_flag<<<2, 64>>>(zeros(1));
    raises_one_flag_twice<<<2, 64>>>(zeros(1));
    all_clear_then_last_sets<<<2, 64>>>(zeros(1), zeros(128));
    all_set_then_read<<<1, 64>>>(ramp(4), zeros(64));
    reverses_without_barrier<<<1, 64>>>(ramp(64));
    reverses<<<1, 64>>>(ramp(64));
    reuses_tile_early<<<1, 64>>>(ramp(128), zeros(64), 2);
    scans_in_place<<<1, 64>>>(ramp(64));
    smooths_in_place<<<2, 64>>>(ramp(128), 128);
    takes_barrier_for_global<<<2, 64>>>(zeros(128), zeros(128));
    shares_global_within_block<<<2, 64>>>(zeros(128), zeros(128));
    clears_then_adds<<<2, 64>>>(fresh(1));
    overwrites_broadcast<<<1, 32>>>(zeros(1), zeros(32));
    trusts_volatile_lanes<<<1, 32>>>(ramp(32), zeros(1));
    syncs_lanes<<<1, 32>>>(ramp(32), zeros(1));
    syncs_half_warps<<<1, 32>>>(zeros(32));
    reads_past_half_warp<<<1, 32>>>(zeros(32));
    takes_syncwarp_for_block<<<1, 64>>>(zeros(64));
    takes_vote_for_sync<<<1, 32>>>(zeros(32));
    reads_after_named_barrier<<<1, 96>>>(zeros(32));
    reads_outside_named_barrier<<<1, 96>>>(zeros(32));
    writes_own_bytes<<<2, 33>>>(zeros<char>(66));
    mixes_sizes<<<1, 64>>>(zeros(1), zeros(1));
    adds_at_block_scope<<<2, 32>>>(zeros(1));
    adds_within_block<<<2, 64>>>(zeros(2));
    swaps_in_a_loop<<<2, 64>>>(ramp(1));
    exits_before_barrier<<<1, 64>>>(ramp(40), 40);
    exits_then_skips_barrier<<<1, 160>>>(ramp(128), 128);
    shares_reduced_value<<<1, 32>>>(ramp(32), 3);
    return finish();
}
