#include "experiments/folding.h"

#include "analysis/values/real.h"
#include "base/hash.h"
#include "experiments/ballot.h"

#include <math.h>

enum { TABLE_BITS = 28 };

typedef struct comparison {
    sb_trial *trial;
    uint8_t *seen; // a bit for each hash of a thread and a value; a collision only puts off a thread's vote
    bool is_strict;
    SB_LIST(sb_lanes) voted; // by resident warp
    sb_ballot lines;
} comparison;

static void meet(comparison *with, const sb_warp *warp, unsigned lane, const sb_step *step, uint64_t value)
{
    uint64_t thread = sb_thread_number(warp, lane, sb_volume(with->trial->info->launch->block));
    uint64_t mixed = (value ^ value >> 32) * SB_GOLDEN_RATIO + thread;
    uint64_t bit = (mixed ^ mixed >> 32) * SB_GOLDEN_RATIO >> (64 - TABLE_BITS);
    sb_lanes *voted = &with->voted.items[warp->resident];
    if (!with->is_strict) {
        with->seen[bit / 8] |= (uint8_t)(1U << bit % 8);
    } else if (!(with->seen[bit / 8] >> bit % 8 & 1) && !(*voted >> lane & 1)) {
        *voted |= 1U << lane;
        sb_vote(&with->trial->arena, &with->lines, sb_place_of_step(with->trial->info, step), 1);
    }
}

// Compilers move negations about freely.
static uint64_t magnitude(double value)
{
    return sb_bits_of_double(isnan(value) ? NAN : fabs(value));
}

static void on_warp_begin(void *self, const sb_warp *warp)
{
    comparison *with = self;
    while (with->voted.count <= warp->resident)
        SB_PUSH(&with->trial->arena, with->voted, 0);
    with->voted.items[warp->resident] = 0;
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    comparison *with = self;
    bool compares = sb_decides(step) && step->form.op != SB_OP_CVT;
    if (!(compares || sb_computes_real(step)) || sb_is_math_library(step->function))
        return;
    SB_EACH_LANE (lane, warp->active) {
        // A comparison is known by its operands. What one reference build computes, the other may have as a literal.
        for (unsigned i = 0; i < step->source_count && (compares || !with->is_strict); i++)
            if (sb_is_real(step->sources[i].type))
                meet(with, warp, lane, step, magnitude(sb_real_in(warp, step->sources[i], lane)));
        if (!compares)
            meet(with, warp, lane, step,
                 magnitude(sb_real_of_bits(sb_lane_value(result, step->result.width, lane), step->form.type)));
    }
}

// A call's result shows as it is loaded, and a result that is a constant as it is stored or printed.
static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    const sb_step *step = access->step;
    bool is_returned = access->kind == SB_ACCESS_LOAD && step->form.space == SB_MOD_PARAM &&
                       sb_is_real(step->form.type) && !sb_is_math_library(step->function);
    SB_EACH_LANE (lane, access->lanes)
        if (is_returned)
            meet(self, warp, lane, step, magnitude(sb_real_of_bits(access->before[lane], step->form.type)));
        else if (access->space == SB_MOD_GLOBAL && access->kind != SB_ACCESS_LOAD)
            meet(self, warp, lane, step, ~access->after[lane]);
}

sb_gap sb_folding_gap(sb_trial *trial)
{
    return sb_gap_between(trial, sb_kernel_variant(trial->kernel, SB_ALL_BEHAVIOURS),
                          sb_kernel_strict_variant(trial->kernel, SB_ALL_BEHAVIOURS));
}

void sb_find_folded_lines(sb_trial *trial, const sb_program *fast, const sb_program *strict, sb_finding *finding)
{
    comparison with = {trial, sb_arena_alloc(&trial->arena, 1, 1U << (TABLE_BITS - 3))};
    sb_observer observer = {&with, .warp_begin = on_warp_begin, .access = on_access, .wants_steps = true,
                            .step = on_step};
    sb_discard(sb_replay_blocks(trial, fast, trial->before, trial->blocks, &observer));
    with.is_strict = true;
    sb_discard(sb_replay_blocks(trial, strict, trial->before, trial->blocks, &observer));
    sb_elect(&with.lines, finding);
}
