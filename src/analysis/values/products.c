#include "analysis/values/products.h"

#include "analysis/values/real.h"

enum { REACH = 16 }; // steps from where a value is made to where it is used

// The step that first uses what `step` has made, apart from moves; or NULL if none is near.
static const sb_step *user_of(const sb_program *program, const sb_step *step)
{
    uint32_t slot = step->result.index;
    for (const sb_step *next = step + 1; next <= step + REACH && next < program->steps + program->step_count; next++) {
        bool takes = false;
        for (unsigned i = 0; i < next->source_count; i++)
            takes |= next->sources[i].index == slot;
        if (takes && next->form.op != SB_OP_MOV && next->form.op != SB_OP_SELP)
            return next;
        slot = takes ? next->result.index : slot;
    }
    return NULL;
}

static bool is_exchange(const sb_step *step, sb_op access)
{
    return step->form.op == SB_OP_SHFL || (step->form.op == access && step->space == SB_MOD_SHARED);
}

bool sb_multiplies_across_threads(const sb_program *program)
{
    bool multiplies = false;
    SB_EACH_STEP (step, program) {
        if (step->accesses && step->form.operation == SB_MOD_ADD && sb_is_real(step->form.type))
            return false;
        const sb_step *user = is_exchange(step, SB_OP_LD) ? user_of(program, step) : NULL;
        if (!user || !sb_is_real(user->form.type))
            continue;
        if (user->form.op == SB_OP_ADD)
            return false;
        const sb_step *next = user->form.op == SB_OP_MUL ? user_of(program, user) : NULL;
        multiplies |= next && is_exchange(next, SB_OP_ST);
    }
    return multiplies;
}
