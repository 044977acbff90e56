#include "experiments/folding.h"

#include "analysis/values/real.h"
#include "base/hash.h"
#include "experiments/line_weights.h"

#include <math.h>

enum { TABLE_BITS = 28 };

typedef struct comparison {
    sb_snapshot *snapshot;
    uint8_t *seen; // a bit for each hash of a thread and a value; a collision only makes a thread blame a later line
    bool is_strict;
    SB_LIST(sb_lanes) has_blamed; // by resident warp
    sb_line_weights lines;
} comparison;

static void note_value(comparison *with, const sb_warp *warp, unsigned lane, const sb_step *step, uint64_t value)
{
    uint64_t thread = sb_thread_number(warp, lane, sb_volume(with->snapshot->info->launch->block));
    uint64_t mixed = (value ^ value >> 32) * SB_GOLDEN_RATIO + thread;
    uint64_t bit = (mixed ^ mixed >> 32) * SB_GOLDEN_RATIO >> (64 - TABLE_BITS);
    sb_lanes *has_blamed = &with->has_blamed.items[warp->resident];
    if (!with->is_strict) {
        with->seen[bit / 8] |= (uint8_t)(1U << bit % 8);
    } else if (!(with->seen[bit / 8] >> bit % 8 & 1) && !(*has_blamed >> lane & 1)) {
        *has_blamed |= 1U << lane;
        sb_weigh_line(&with->snapshot->arena, &with->lines, sb_place_of_step(with->snapshot->info, step), 1);
    }
}

// Signs are ignored, since compilers move negations freely.
static uint64_t magnitude(double value)
{
    return sb_bits_of_double(isnan(value) ? NAN : fabs(value));
}

static void on_warp_begin(void *self, const sb_warp *warp)
{
    comparison *with = self;
    while (with->has_blamed.count <= warp->resident)
        SB_PUSH(&with->snapshot->arena, with->has_blamed, 0);
    with->has_blamed.items[warp->resident] = 0;
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    comparison *with = self;
    bool compares = sb_decides(step) && step->form.op != SB_OP_CVT;
    if (!(compares || sb_computes_real(step)) || sb_is_math_library(step->function))
        return;
    SB_EACH_LANE (lane, warp->active) {
        // A comparison is identified by its operands. The fast build's operands are recorded too, since it may have a
        // literal where the strict build computes a value.
        for (unsigned i = 0; i < step->source_count && (compares || !with->is_strict); i++)
            if (sb_is_real(step->sources[i].type))
                note_value(with, warp, lane, step, magnitude(sb_real_in(warp, step->sources[i], lane)));
        if (!compares)
            note_value(with, warp, lane, step,
                       magnitude(sb_real_of_bits(sb_lane_value(result, step->result.width, lane), step->form.type)));
    }
}

// A call's result is seen when it is loaded, and a constant result when it is stored or printed.
static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    const sb_step *step = access->step;
    bool is_returned = access->kind == SB_ACCESS_LOAD && step->form.space == SB_MOD_PARAM &&
                       sb_is_real(step->form.type) && !sb_is_math_library(step->function);
    SB_EACH_LANE (lane, access->lanes)
        if (is_returned)
            note_value(self, warp, lane, step, magnitude(sb_real_of_bits(access->before[lane], step->form.type)));
        else if (access->space == SB_MOD_GLOBAL && access->kind != SB_ACCESS_LOAD)
            note_value(self, warp, lane, step, ~access->after[lane]);
}

sb_difference sb_folding_difference(sb_snapshot *snapshot)
{
    return sb_compare_programs(snapshot, sb_kernel_variant(snapshot->kernel, SB_ALL_BEHAVIOURS),
                               sb_kernel_strict_variant(snapshot->kernel, SB_ALL_BEHAVIOURS));
}

void sb_find_folded_lines(sb_snapshot *snapshot, const sb_program *fast, const sb_program *strict, sb_finding *finding)
{
    comparison with = {snapshot, sb_arena_alloc(&snapshot->arena, 1, 1U << (TABLE_BITS - 3))};
    sb_observer observer = {&with, .warp_begin = on_warp_begin, .access = on_access, .wants_steps = true,
                            .step = on_step};
    sb_discard(sb_replay_blocks(snapshot, fast, snapshot->before, snapshot->blocks, &observer));
    with.is_strict = true;
    sb_discard(sb_replay_blocks(snapshot, strict, snapshot->before, snapshot->blocks, &observer));
    sb_blame_lines(&with.lines, finding);
}
