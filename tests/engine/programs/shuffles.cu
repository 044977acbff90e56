// shfl in every mode, with every width, and with clamps and segment masks that the intrinsics never make.
#include "show.cuh"

#define WITH_EVERY_WIDTH(name, intrinsic)                                                                              \
    __device__ unsigned name(unsigned thread)                                                                          \
    {                                                                                                                  \
        unsigned hash = 0;                                                                                             \
        for (int width = 1; width <= 32; width *= 2)                                                                   \
            for (int step = 0; step < 40; step++)                                                                      \
                hash = scramble(hash + intrinsic(FULL_WARP, scramble(thread), step, width));                           \
        return hash;                                                                                                   \
    }
WITH_EVERY_WIDTH(by_index, __shfl_sync)
WITH_EVERY_WIDTH(up, __shfl_up_sync)
WITH_EVERY_WIDTH(down, __shfl_down_sync)
WITH_EVERY_WIDTH(butterfly, __shfl_xor_sync)

#define WITH_RANDOM_CONTROL(name, mode)                                                                                \
    __device__ unsigned name(unsigned thread)                                                                          \
    {                                                                                                                  \
        unsigned hash = 0;                                                                                             \
        for (unsigned round = 0; round < 200; round++) {                                                               \
            unsigned value, in_range;                                                                                  \
            asm volatile("{ .reg .pred p; shfl.sync." mode ".b32 %0|p, %2, %3, %4, -1; selp.u32 %1, 1, 0, p; }"        \
                         : "=r"(value), "=r"(in_range)                                                                 \
                         : "r"(thread), "r"(scramble(thread * 200 + round)), "r"(scramble(round)));                    \
            hash = scramble(hash + 2 * value + in_range);                                                              \
        }                                                                                                              \
        return hash;                                                                                                   \
    }
WITH_RANDOM_CONTROL(by_index_clamped, "idx")
WITH_RANDOM_CONTROL(up_clamped, "up")
WITH_RANDOM_CONTROL(down_clamped, "down")
WITH_RANDOM_CONTROL(butterfly_clamped, "bfly")

__device__ unsigned sum_of_doubles(unsigned thread)
{
    double sum = 1.0 / (thread + 1);
    for (int step = 16; step; step /= 2)
        sum += __shfl_xor_sync(FULL_WARP, sum, step);
    return __double2loint(sum);
}

__device__ unsigned halves_apart(unsigned thread)
{
    if (thread & 16)
        return __shfl_sync(0xffff0000, scramble(thread), 19);
    return __shfl_xor_sync(0x0000ffff, thread, 5);
}

// The two sides reach different instructions, which meet because their masks agree.
__device__ unsigned across_a_branch(unsigned thread)
{
    unsigned value;
    if (thread & 1)
        asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // odd" : "=r"(value) : "r"(scramble(thread)));
    else
        asm volatile("shfl.sync.bfly.b32 %0, %1, 3, 31, -1; // even" : "=r"(value) : "r"(thread));
    return value;
}

__device__ unsigned in_a_short_warp(unsigned thread)
{
    return __shfl_sync(FULL_WARP, scramble(thread), 3);
}

int main()
{
    SHOW(by_index);
    SHOW(up);
    SHOW(down);
    SHOW(butterfly);
    SHOW(by_index_clamped);
    SHOW(up_clamped);
    SHOW(down_clamped);
    SHOW(butterfly_clamped);
    SHOW(sum_of_doubles);
    SHOW(halves_apart);
    SHOW(in_a_short_warp, 2, 40);
    SHOW(across_a_branch);
}
