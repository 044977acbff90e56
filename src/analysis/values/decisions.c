#include "analysis/values/decisions.h"

#include "base/hash.h"
#include "transform/vary.h"

enum { MOST_LOGGED = 1 << 18 };

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    sb_decisions *decisions = self;
    if (!sb_decides(step) || step->part || sb_is_math_library(step->function))
        return;
    SB_EACH_LANE (lane, warp->active) {
        uint64_t thread = sb_thread_number(warp, lane, decisions->block_threads) - decisions->first_thread;
        uint64_t outcome = sb_lane_value(result, step->result.width, lane);
        if (thread >= decisions->thread_count)
            continue;
        // Rounding to +0 and to -0 is the same decision.
        if (sb_is_real(step->result.type) && sb_real_of_bits(outcome, step->result.type) == 0)
            outcome = 0;
        if (decisions->digests) {
            uint64_t mixed = (decisions->digests[thread] + outcome + 1) * SB_GOLDEN_RATIO;
            decisions->digests[thread] = mixed ^ mixed >> 29;
        } else if (decisions->log.count < MOST_LOGGED) {
            const sb_decisions *script = decisions->script;
            const sb_decision *line =
                script && decisions->log.count < script->log.count ? &script->log.items[decisions->log.count] : NULL;
            if (line && line->outcome != outcome && line->step->instruction->ptx_line == step->instruction->ptx_line)
                sb_set_lane_value(result, step->result.width, lane, line->outcome);
            double second = step->form.op == SB_OP_CVT ? 0 : sb_real_in(warp, step->sources[1], lane);
            SB_PUSH(decisions->arena, decisions->log,
                    (sb_decision){step, {sb_real_in(warp, step->sources[0], lane), second}, outcome});
        }
    }
}

static sb_observer *fork_digests(void *self, sb_arena *arena)
{
    sb_decisions *fork = SB_NEW(arena, sb_decisions, 1);
    *fork = *(const sb_decisions *)self;
    fork->digests = SB_NEW(arena, uint64_t, fork->thread_count);
    return sb_decisions_observer(fork);
}

// Each thread is in one fork's range.
static void merge_digests(void *self, void *fork)
{
    const sb_decisions *decisions = self, *part = fork;
    for (uint64_t i = 0; i < decisions->thread_count; i++)
        decisions->digests[i] |= part->digests[i];
}

sb_observer *sb_decisions_observer(sb_decisions *decisions)
{
    decisions->observer = (sb_observer){decisions, .wants_steps = true, .step = on_step,
                                        .fork = decisions->digests ? fork_digests : NULL, .merge = merge_digests};
    return &decisions->observer;
}
