// Rounds arrays of accumulators.
#include "common.cuh"

static SB_DEVICE sb_digits total_at(const sb_rounding_plan &plan, sb_int64 offset)
{
    const char *place = plan.totals + offset;
    return plan.type == SB_COMPACT ? sb_compact_digits((const sb_compact *)place, false)
                                   : sb_accumulator_digits((const sb_accumulator *)place, false);
}

// Reports twice the position of a total that has no value, plus 1 if it was overwritten.
SB_KERNEL(check_totals, sb_rounding_plan, SB_BLOCK)
{
    for (sb_int64 position = thread_in_grid(); position < plan.axes.count; position += threads_in_grid()) {
        sb_digits total = total_at(plan, locate(plan.axes, position).x);
        if (sb_digits_have_no_value(total))
            report(plan.fault, 2 * position + sb_digits_are_overwritten(total));
    }
}

// Each lane rounds one total. Few of a full accumulator's digits are in use, and the warp looks for them together.
SB_KERNEL(round_totals, sb_rounding_plan, SB_BLOCK)
{
    int lane = threadIdx.x % SB_WARP;
    for (sb_int64 position = thread_in_grid(); position - lane < plan.axes.count; position += threads_in_grid()) {
        int count = (int)min(plan.axes.count - (position - lane), (sb_int64)SB_WARP);
        offsets place = locate(plan.axes, lane < count ? position : 0);
        int first = 0, end = SB_COMPACT_DIGITS;
#pragma unroll 4
        for (int owner = 0; plan.type == SB_ACCUMULATOR && owner < count; owner++) {
            const sb_int64 *words = total_at(plan, __shfl_sync(ALL_LANES, place.x, owner)).words + lane;
            sb_int64 low = words[0], middle = words[32], high = lane + 64 < SB_ACCUMULATOR_DIGITS ? words[64] : 0;
            sb_uint64 lower = __ballot_sync(ALL_LANES, low != 0) | (sb_uint64)__ballot_sync(ALL_LANES, middle != 0)
                                                                       << 32;
            unsigned upper = __ballot_sync(ALL_LANES, high != 0);
            if (lane == owner) {
                first = lower ? __ffsll(lower) - 1 : upper ? 63 + __ffs(upper) : 0;
                end = upper ? 96 - __clz(upper) : 64 - __clzll(lower);
            }
        }
        if (lane < count)
            deliver(plan.out, plan.list ? locate(plan.axes, plan.list[position]).out : place.out,
                    total_at(plan, place.x), first, end);
    }
}
