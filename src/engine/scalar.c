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

static void fill(void *result, const sb_step *step, uint64_t value)
{
    SB_ALL_LANES (lane)
        sb_set_lane_value(result, step->result.width, lane, value);
}

void sb_run_active_mask(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)a, (void)b, (void)c;
    fill(result, step, warp->active);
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

void sb_run_space_test(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)b, (void)c;
    sb_memory *memory = sb_state_of(warp)->worker->launch->memory;
    SB_EACH_LANE (lane, warp->active)
        sb_set_lane_value(result, step->result.width, lane,
                          is_in_space(memory, sb_lane_value(a, step->sources[0].width, lane), step->form.space));
}

void sb_run_clock(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)a, (void)b, (void)c;
    fill(result, step, ++sb_state_of(warp)->worker->clock_readings * TICKS_PER_READING >> step->offset);
}

void sb_run_fence(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)result, (void)a, (void)b, (void)c;
    sb_worker *worker = sb_state_of(warp)->worker;
    atomic_thread_fence(memory_order_seq_cst);
    worker->may_be_waiting = true;
    SB_NOTIFY(worker->launch, fence, warp, step);
}

void sb_run_sleep(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)result, (void)a, (void)b, (void)c;
    sb_note_poll(sb_state_of(warp)->worker, step->index + UINT64_C(1));
}

void sb_merge_lanes(void *to, const void *from, sb_width width, sb_lanes lanes)
{
    SB_EACH_LANE (lane, lanes)
        sb_set_lane_value(to, width, lane, sb_lane_value(from, width, lane));
}
