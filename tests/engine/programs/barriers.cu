// Barriers that count, named barriers, and threads of one warp that wait for each other.
#include "show.cuh"

__device__ unsigned barrier_reductions(unsigned thread)
{
    unsigned count = __syncthreads_count(scramble(thread) & 1);
    unsigned all = __syncthreads_and(thread < 150), any = __syncthreads_or(thread == 150);
    return count << 8 | (all != 0) << 4 | (any != 0);
}

// Warp 0 produces and warp 1 consumes, while warp 2 takes no part.
__device__ unsigned named_barriers(unsigned thread)
{
    __shared__ unsigned box[32];
    unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, hash = 0;
    for (unsigned round = 0; round < 5; round++) {
        if (warp == 0) {
            box[lane] = scramble(thread + round);
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else if (warp == 1) {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            hash = scramble(hash + box[31 - lane]);
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    return hash;
}

__device__ unsigned count_in_pairs_of_warps(unsigned thread)
{
    unsigned count;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.popc.u32 %0, %2, 64, !p; }"
                 : "=r"(count)
                 : "r"(scramble(thread) & 3), "r"(1 + threadIdx.x / 64));
    return count;
}

__device__ unsigned after_others_exit(unsigned thread)
{
    __shared__ unsigned box[64];
    if (threadIdx.x >= 64)
        return 7;
    box[threadIdx.x] = scramble(thread);
    __syncthreads();
    return box[63 - threadIdx.x];
}

__device__ unsigned exchange_within_a_warp(unsigned thread)
{
    __shared__ unsigned box[64];
    unsigned value = thread;
    for (unsigned step = 1; step < 32; step *= 2) {
        box[threadIdx.x] = value;
        __syncwarp();
        value = scramble(value) + box[threadIdx.x ^ step];
        __syncwarp();
    }
    return value;
}

__device__ unsigned spin_lock(unsigned thread)
{
    __shared__ unsigned lock;
    __shared__ volatile unsigned total;
    if (threadIdx.x == 0)
        total = lock = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1) != 0) {
    }
    __threadfence_block();
    total = total + scramble(thread);
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    return total;
}

// Each thread waits for the one after it, so none may be left to run to its end first.
__device__ unsigned take_turns_backwards(unsigned thread)
{
    __shared__ unsigned turn;
    __shared__ volatile unsigned chain;
    if (threadIdx.x == 0) {
        turn = blockDim.x - 1;
        chain = 0;
    }
    __syncthreads();
    while (atomicAdd(&turn, 0) != threadIdx.x) {
    }
    __threadfence_block();
    unsigned mine = scramble(chain + thread);
    chain = mine;
    __threadfence_block();
    atomicSub(&turn, 1);
    return mine;
}

int main()
{
    SHOW(barrier_reductions, 2, 100);
    SHOW(named_barriers, 2, 96);
    SHOW(count_in_pairs_of_warps, 2, 128);
    SHOW(after_others_exit, 2, 128);
    SHOW(exchange_within_a_warp);
    SHOW(spin_lock);
    SHOW(take_turns_backwards);
}
