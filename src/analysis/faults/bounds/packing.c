#include "analysis/faults/bounds/packing.h"

// A procedure that the region calls may be given a different array each time.
static bool is_region(const sb_function *function)
{
    return function->is_kernel || strstr(function->name, "_omp_fn");
}

sb_address_range sb_address_range_of(const sb_warp *warp, const sb_access *access)
{
    sb_address_range range = {access->allocation, {UINT64_MAX}, {0}, access->size, !is_region(access->step->function)};
    SB_EACH_LANE (lane, range.is_ignored ? 0 : access->lanes) {
        sb_range_end now = {access->allocation->address + access->offsets[lane], warp->block, sb_thread_of(warp, lane)};
        range.low = now.address < range.low.address ? now : range.low;
        range.high = now.address > range.high.address ? now : range.high;
    }
    return range;
}

bool sb_address_range_add(sb_address_range *range, sb_address_range more)
{
    if (!range->allocation)
        *range = (sb_address_range){more.allocation, {UINT64_MAX}, {0}, more.size};
    range->is_ignored |= more.is_ignored || more.allocation != range->allocation;
    bool is_lower = more.low.address<range->low.address, is_higher = more.high.address> range->high.address;
    range->low = is_lower ? more.low : range->low;
    range->high = is_higher ? more.high : range->high;
    return (is_lower || is_higher) && !range->is_ignored &&
           sb_part_at(range->allocation, range->low.address) != sb_part_at(range->allocation, range->high.address);
}

// Whether the array is a section with room after it for the rest, so that an earlier directive may have mapped it
// whole.
static bool may_be_larger(const sb_launch_info *info, const sb_allocation *allocation, const sb_array_view *array)
{
    if (!array->dimensions)
        return false;
    uint64_t declared = (uint64_t)(array->shape[array->dimensions - 1] * array->strides[array->dimensions - 1]);
    for (size_t i = 0; i < info->array_count; i++)
        if (info->arrays[i].address >= array->address + array->extent &&
            info->arrays[i].address < array->address + declared)
            return false;
    return declared > array->extent && array->address + declared <= allocation->address + allocation->size;
}

// The largest of the launch's arrays that hold the address.
static const sb_array_view *find_array(const sb_launch_info *info, uint64_t address)
{
    const sb_array_view *found = NULL;
    for (size_t i = 0; i < info->array_count; i++) {
        const sb_array_view *array = &info->arrays[i];
        if (address - array->address < array->extent && (!found || array->extent > found->extent))
            found = array;
    }
    return found;
}

const sb_array_view *sb_address_range_overrun(const sb_address_range *range, const sb_launch_info *info,
                                              sb_range_end *outside)
{
    if (!range->allocation || range->is_ignored)
        return NULL;
    uint64_t low = range->low.address, high = range->high.address + range->size;
    const sb_array_view *part = find_array(info, low + (high - low) / 2);
    if (!part || may_be_larger(info, range->allocation, part))
        return NULL;
    uint64_t end = part->address + part->extent;
    uint64_t before = low < part->address ? part->address - low : 0, after = high > end ? high - end : 0;
    *outside = after ? range->high : range->low;
    return before + after && 3 * (before + after) < high - low ? part : NULL;
}
