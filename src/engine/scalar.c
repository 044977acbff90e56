#include "engine/scalar.h"

#include "base/bits.h"
#include "engine/addresses.h"
#include "engine/worker.h"
#include "ptxas/ptxas.h"

#include <math.h>

// Time is counted in readings of the clock, so it is the same in every run and under every arithmetic. The rate only
// has to make waits on the clock end soon.
enum { TICKS_PER_READING = 512 };

uint64_t sb_extend(uint64_t value, sb_type type)
{
    unsigned bits = sb_type_bits(type);
    return sb_kind_of(type) == SB_KIND_SIGNED ? (uint64_t)sb_sign_extend(value, bits) : value & sb_low_bits(bits);
}

// Whether the order of the first two sources decides which NaN is passed on.
static bool order_shows(const sb_step *step, const uint64_t *in)
{
    uint64_t first_nan = 0;
    for (unsigned i = 0; i < step->source_count; i++) {
        if (!isnan(sb_double_of_bits(in[i])))
            continue;
        if (first_nan && in[i] != first_nan)
            return true;
        first_nan = in[i];
    }
    return false;
}

static void order_as_ptxas(const sb_step *step, uint64_t in[][SB_MOST_SOURCES], sb_lanes lanes)
{
    sb_lowering lowering = sb_lowering_of(step->instruction);
    SB_EACH_LANE (lane, lowering.is_swapped || lowering.deferred ? lanes : 0) {
        if (order_shows(step, in[lane]) && sb_ptxas_swaps(step->instruction)) {
            uint64_t first = in[lane][0];
            in[lane][0] = in[lane][1];
            in[lane][1] = first;
        }
    }
}

void sb_run_scalar(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    const void *sources[SB_MOST_SOURCES] = {a, b, c, sb_slot_values(warp, step->sources[3]),
                                            sb_slot_values(warp, step->sources[4])};
    uint64_t in[SB_LANES][SB_MOST_SOURCES];
    SB_EACH_LANE (lane, warp->active)
        memset(in[lane], 0, sizeof in[lane]);
    for (unsigned i = 0; i < step->source_count; i++) {
        uint64_t mask = sb_low_bits(sb_type_bits(step->sources[i].type));
        SB_EACH_LANE (lane, warp->active)
            in[lane][i] = sb_lane_value(sources[i], step->sources[i].width, lane) & mask;
    }
    order_as_ptxas(step, in, warp->active);
    SB_EACH_LANE (lane, warp->active)
        sb_set_lane_value(result, step->result.width, lane,
                          sb_extend(step->evaluate(&step->form, in[lane]), step->result.type));
}

// A kernel's parameters lie in the global window, as on a card.
static bool is_in_space(sb_memory *memory, uint64_t address, sb_modifier space)
{
    if (space == SB_MOD_PARAM)
        return sb_in_window(address, SB_PARAMETER_WINDOW);
    if (sb_in_window(address, SB_SHARED_WINDOW))
        return space == SB_MOD_SHARED;
    if (sb_in_window(address, SB_LOCAL_WINDOW))
        return space == SB_MOD_LOCAL;
    const sb_allocation *allocation = sb_memory_find(memory, address);
    return space == (allocation && allocation->is_constant ? SB_MOD_CONST : SB_MOD_GLOBAL);
}

void sb_run_special(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)b, (void)c;
    sb_worker *worker = sb_state_of(warp)->worker;
    sb_width width = step->result.width;
    switch (step->form.op) {
    case SB_OP_ACTIVEMASK: sb_fill_lanes(result, width, warp->active); break;
    case SB_OP_NANOSLEEP: sb_note_poll(worker, step->index + UINT64_C(1)); break;
    case SB_OP_ISSPACEP:
        SB_EACH_LANE (lane, warp->active) {
            uint64_t address = sb_lane_value(a, step->sources[0].width, lane);
            sb_set_lane_value(result, width, lane, is_in_space(worker->launch->memory, address, step->form.space));
        }
        break;
    case SB_OP_MEMBAR:
        atomic_thread_fence(memory_order_seq_cst);
        worker->may_be_waiting = true;
        SB_NOTIFY(worker->launch, fence, warp, step);
        break;
    default: sb_fill_lanes(result, width, ++worker->clock_readings * TICKS_PER_READING >> step->offset);
    }
}

void sb_merge_lanes(void *to, const void *from, sb_width width, sb_lanes lanes)
{
    SB_EACH_LANE (lane, lanes)
        sb_set_lane_value(to, width, lane, sb_lane_value(from, width, lane));
}

void sb_fill_lanes(void *values, sb_width width, uint64_t value)
{
    if (width == SB_WIDTH_PREDICATE)
        *(sb_lanes *)values = value ? UINT32_MAX : 0;
    else if (width == SB_WIDTH_64)
        SB_ALL_LANES (lane)
            ((uint64_t *)values)[lane] = value;
    else
        SB_ALL_LANES (lane)
            ((uint32_t *)values)[lane] = (uint32_t)value;
}
