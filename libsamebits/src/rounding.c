// sb_round_totals.
#include "arguments.h"
#include "threads.h"
#include "walk.h"

typedef struct rounding {
    const sb_array *out, *totals;
    sb_axes walk;
} rounding;

static sb_digits digits_at(const sb_array *totals, sb_int64 offset)
{
    const void *total = (const char *)totals->data + offset;
    return totals->type == SB_COMPACT ? sb_compact_digits(total, false) : sb_accumulator_digits(total, false);
}

static void round_some(void *context, int thread, sb_int64 first, sb_int64 end)
{
    (void)thread;
    const rounding *r = context;
    for (sb_int64 offsets[SB_OPERANDS]; first < end; first++) {
        sb_locate(&r->walk, first, end, offsets);
        sb_store_rounded((char *)r->out->data + offsets[SB_OUT], r->out->type, digits_at(r->totals, offsets[SB_X]));
    }
}

// In C order, as the error message counts positions.
static sb_status check_range(const sb_array *totals)
{
    for (sb_int64 position = 0, count = sb_element_count(totals); position < count; position++) {
        sb_int64 offset = 0, rest = position;
        for (int axis = totals->rank - 1; axis >= 0; rest /= totals->shape[axis--])
            offset += rest % totals->shape[axis] * totals->strides[axis];
        sb_digits number = digits_at(totals, offset);
        if (sb_digits_have_no_value(number))
            return sb_refuse_total(position, sb_digits_are_overwritten(number));
    }
    return SB_OK;
}

sb_status sb_round_totals(const sb_array *out, const sb_array *totals)
{
    sb_status status = sb_check_round_totals(out, totals);
    if (status || (status = check_range(totals)))
        return status;
    rounding r = {out, totals};
    sb_plan_walk(&r.walk, ~0U, totals, NULL, out);
    sb_share(sb_threads_for(64 * r.walk.count), r.walk.count, round_some, &r);
    return SB_OK;
}
