// Scattered additions: how wide the bins are, where they lie, and in how many passes they are filled.
#include "../arguments.h"
#include "layout.h"

#include <samebits/device.h>

enum {
    // With more, digits would be so narrow that a value could span four.
    MOST_INDEX_BITS = 36,
    SECTOR_WORDS = 4,
    CACHE_PERCENT = 60, // the share of it that bins can keep while the input streams through
    // Bins that fit the cache are worth reading the input this many times.
    MOST_CACHED_PASSES = 8,
    MOST_BIN_BYTES = 256 << 20
};

typedef struct scatter {
    sb_call call;
    sb_scatter_plan plan;
    const char *types;
    sb_int64 elements; // of values
} scatter;

static int bits_of(sb_int64 count)
{
    return 64 - sb_leading_zeros(count | 1);
}

static sb_kernel_launch launch_over_values(const scatter *work, const char *kernel, sb_int64 count)
{
    return sb_launch_of(&work->call, SB_MODULE_scatter, kernel, work->types, sb_parts(count, SB_SCATTER_TURNS));
}

// Checks the indices, and returns the number of bits that the values span.
static int survey(scatter *work)
{
    sb_call *call = &work->call;
    sb_scatter_plan *plan = &work->plan;
    // Where most rows get nothing, bins are made only for the others.
    sb_int64 owner_bytes = plan->rows > 2 * plan->index.length ? plan->rows * (sb_int64)sizeof *plan->owners : 0;
    sb_scatter_survey found = {0};
    plan->survey = sb_call_scratch(call, sizeof found + owner_bytes);
    if (!plan->survey)
        return 0;
    plan->owners = owner_bytes ? (sb_uint64 *)(plan->survey + 1) : NULL;
    sb_call_clear(call, plan->survey, sizeof found + owner_bytes);
    sb_call_launch(call, launch_over_values(work, "survey", sb_most(work->elements, plan->index.length)), plan);
    sb_int64 index;
    if (sb_call_fetch(call, &found, plan->survey, sizeof found) && found.fault &&
        sb_fetch_integer(call, &plan->index, ~found.fault, &index))
        call->status = sb_refuse_index(~found.fault, index, plan->rows);
    plan->lowest = found.top ? SB_BIT_BIAS - found.depth : 0;
    return found.top ? found.top - SB_BIT_BIAS - plan->lowest : 1;
}

// Lays the bins out for shared memory, if they fit there and the values are enough to repay each block's copy.
static bool plan_shared(scatter *work, sb_int64 bins, int span, sb_kernel_launch *launch)
{
    sb_scatter_plan *plan = &work->plan;
    const sb_card *card = &work->call.card;
    // There are digits for the largest total, and three wherever a value may start.
    int words = 1 + (int)sb_most(sb_parts(span + bits_of(plan->index.length) + 3, 32), sb_most(span - 53, 0) / 32 + 3);
    sb_int64 bytes = bins * words * (sb_int64)sizeof(int), blocks = work->elements / sb_most(bins * words, 4096);
    if (bytes > card->shared_bytes || !blocks)
        return false;
    plan->words = words;
    plan->digit_bits = 32;
    plan->count = bins;
    // With a copy for each lane, lanes never conflict. Copies leave room for a second block.
    for (plan->copies = SB_WARP; plan->copies > 1 && bytes * plan->copies > card->shared_bytes / 3;)
        plan->copies /= 2;
    *launch = launch_over_values(work, "shared", 0);
    launch->blocks = sb_least(blocks, 2 * card->processors);
    launch->threads = SB_SCATTER_BLOCK;
    launch->shared_bytes = (int)bytes * plan->copies;
    return true;
}

static void plan_global(scatter *work, sb_int64 bins, int span, sb_kernel_launch *launch)
{
    sb_scatter_plan *plan = &work->plan;
    plan->digit_bits = 63 - bits_of(plan->index.length);
    int digits = (int)sb_parts(span, plan->digit_bits);
    plan->words = digits == 1 ? 2 : (int)sb_parts(1 + digits, SECTOR_WORDS) * SECTOR_WORDS;
    sb_int64 bytes = bins * plan->words * (sb_int64)sizeof *plan->bins;
    sb_int64 passes = sb_parts(bytes, sb_most(work->call.card.cache_bytes / 100 * CACHE_PERCENT, 1));
    if (passes > MOST_CACHED_PASSES)
        passes = 1;
    plan->count = sb_parts(bins, sb_most(passes, sb_parts(bytes, MOST_BIN_BYTES)));
    *launch = launch_over_values(work, "global", work->elements);
}

static void scatter_add(scatter *work)
{
    sb_call *call = &work->call;
    sb_scatter_plan *plan = &work->plan;
    int span = survey(work);
    if (call->status || !work->elements)
        return;
    sb_int64 bins = (plan->owners ? plan->index.length : plan->rows) * plan->row.count;
    sb_kernel_launch launch;
    if (!plan_shared(work, bins, span, &launch))
        plan_global(work, bins, span, &launch);
    sb_int64 bin_bytes = plan->words * (sb_int64)sizeof *plan->bins;
    plan->bins = sb_call_scratch(call, plan->count * bin_bytes);
    for (; plan->first < bins; plan->first += plan->count) {
        plan->count = sb_least(plan->count, bins - plan->first);
        sb_call_clear(call, plan->bins, plan->count * bin_bytes);
        sb_call_launch(call, launch, plan);
        sb_call_launch(call, sb_launch_of(call, SB_MODULE_scatter, "finish", "bins", plan->count), plan);
    }
}

sb_status sb_device_scatter_add(const sb_array *out, const sb_array *index, const sb_array *values, void *stream)
{
    scatter work = {{stream, sb_check_scatter_add(out, index, values)}};
    if (work.call.status || !index->shape[0])
        return work.call.status;
    if (bits_of(index->shape[0]) > MOST_INDEX_BITS)
        return sb_refuse(SB_WRONG_SHAPE,
                         "index has %lld elements, and the limit on a GPU is 2^%d - 1; scatter them in "
                         "parts, into accumulators",
                         index->shape[0], MOST_INDEX_BITS);
    sb_call_admit(&work.call, "index", index);
    sb_call_admit(&work.call, "values", values);
    sb_call_admit(&work.call, "out", out);
    if (sb_call_enter(&work.call)) {
        static const char *const types[2][2] = {{"float_int32", "float_int64"}, {"double_int32", "double_int64"}};
        work.types = types[values->type == SB_DOUBLE][index->type == SB_INT64];
        work.elements = sb_element_count(values);
        work.plan = (sb_scatter_plan){sb_integers_of(index), values->data,  values->strides[0],
                                      out->strides[0],       out->shape[0], sb_axes_of(values, NULL, out, 1),
                                      {out->data, out->type}};
        sb_axes_sort(&work.plan.row);
        sb_axes_join(&work.plan.row);
        scatter_add(&work);
    }
    return sb_call_leave(&work.call);
}
