#include "checks/packing.h"

// A procedure that the region calls may be given a different array each time.
static bool is_region(const sb_function *function)
{
    return function->is_kernel || strstr(function->name, "_omp_fn");
}

bool sb_sweep_add(sb_sweep *sweep, const sb_warp *warp, const sb_access *access)
{
    const sb_allocation *allocation = access->allocation;
    if (!sweep->allocation)
        *sweep = (sb_sweep){allocation, {UINT64_MAX}, {0}, access->size, !is_region(access->step->function)};
    sweep->is_ignored |= allocation != sweep->allocation;
    bool has_grown = false;
    SB_EACH_LANE (lane, sweep->is_ignored ? 0 : access->lanes) {
        sb_extreme now = {allocation->address + access->offsets[lane], warp->block, sb_thread_of(warp, lane)};
        has_grown |= now.address < sweep->low.address || now.address > sweep->high.address;
        if (now.address < sweep->low.address)
            sweep->low = now;
        if (now.address > sweep->high.address)
            sweep->high = now;
    }
    return has_grown && sb_part_at(allocation, sweep->low.address) != sb_part_at(allocation, sweep->high.address);
}

const sb_array_view *sb_sweep_overrun(const sb_sweep *sweep, sb_extreme *outside)
{
    if (!sweep->allocation || sweep->is_ignored)
        return NULL;
    uint64_t low = sweep->low.address, high = sweep->high.address + sweep->size;
    const sb_array_view *part = sb_part_at(sweep->allocation, low + (high - low) / 2);
    if (!part)
        return NULL;
    uint64_t end = part->address + part->extent;
    uint64_t before = low < part->address ? part->address - low : 0, after = high > end ? high - end : 0;
    *outside = after ? sweep->high : sweep->low;
    return before + after && 3 * (before + after) < high - low ? part : NULL;
}
