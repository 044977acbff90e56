// vote, match, redux, elect and activemask, over whole warps and parts of them.
#include "show.cuh"

// The lanes that share this one's remainder by three.
__device__ unsigned third(unsigned thread)
{
    return 0x49249249u << thread % 32 % 3;
}

__device__ unsigned ballot(unsigned thread)
{
    return __ballot_sync(FULL_WARP, scramble(thread) & 1);
}

__device__ unsigned ballot_in_thirds(unsigned thread)
{
    return __ballot_sync(third(thread), scramble(thread) & 1) & third(thread);
}

__device__ unsigned all_any_uniform(unsigned thread)
{
    unsigned bits = 0;
    for (unsigned limit = 0; limit < 130; limit += 16)
        bits = bits << 3 | __all_sync(FULL_WARP, thread < limit) << 2 | __any_sync(FULL_WARP, thread >= limit) << 1 |
               __uni_sync(FULL_WARP, thread < limit);
    return bits;
}

__device__ unsigned match_any(unsigned thread)
{
    return __match_any_sync(FULL_WARP, scramble(thread) % 5);
}

__device__ unsigned match_any_wide(unsigned thread)
{
    return __match_any_sync(FULL_WARP, (unsigned long long)(scramble(thread) % 3) << 40 | thread % 2);
}

__device__ unsigned match_all(unsigned thread)
{
    int same;
    unsigned mask = __match_all_sync(FULL_WARP, thread / 48, &same);
    return mask ^ same << 4;
}

__device__ unsigned reduce_arithmetic(unsigned thread)
{
    unsigned value = scramble(thread), hash = __reduce_add_sync(FULL_WARP, value);
    hash = scramble(hash) + __reduce_min_sync(FULL_WARP, value);
    hash = scramble(hash) + __reduce_max_sync(FULL_WARP, value);
    hash = scramble(hash) + __reduce_min_sync(FULL_WARP, (int)value);
    return scramble(hash) + __reduce_max_sync(FULL_WARP, (int)value);
}

__device__ unsigned reduce_logic_in_thirds(unsigned thread)
{
    unsigned value = scramble(thread), hash = __reduce_xor_sync(third(thread), value);
    hash = scramble(hash) + __reduce_and_sync(third(thread), value | scramble(value) | value >> 7);
    return scramble(hash) + __reduce_or_sync(third(thread), value & scramble(value) & value >> 7);
}

__device__ unsigned elect(unsigned thread)
{
    unsigned leader = 99, chosen = 0;
    if (thread % 32 >= 2)
        asm volatile("{ .reg .pred p; elect.sync %0|p, 0xfffffffc; selp.u32 %1, 256, 0, p; }"
                     : "=r"(leader), "=r"(chosen));
    return leader + chosen;
}

__device__ unsigned active_lanes(unsigned)
{
    return __activemask();
}

__device__ unsigned active_in_a_branch(unsigned thread)
{
    return scramble(thread) & 2 ? __activemask() : 0;
}

__device__ unsigned lane_masks(unsigned)
{
    unsigned equal, less, at_most, more, at_least;
    asm("mov.u32 %0, %%lanemask_eq; mov.u32 %1, %%lanemask_lt; mov.u32 %2, %%lanemask_le;"
        "mov.u32 %3, %%lanemask_gt; mov.u32 %4, %%lanemask_ge;"
        : "=r"(equal), "=r"(less), "=r"(at_most), "=r"(more), "=r"(at_least));
    return equal + 3 * less + 5 * at_most + 7 * more + 11 * at_least;
}

int main()
{
    SHOW(ballot);
    SHOW(ballot, 2, 45);
    SHOW(ballot_in_thirds);
    SHOW(all_any_uniform);
    SHOW(match_any);
    SHOW(match_any_wide);
    SHOW(match_all);
    SHOW(reduce_arithmetic);
    SHOW(reduce_logic_in_thirds);
    SHOW(elect);
    SHOW(active_lanes, 2, 45);
    SHOW(active_in_a_branch);
    SHOW(lane_masks);
}
