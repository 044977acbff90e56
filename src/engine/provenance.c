// Works out which shared or local variable each access's address derives from, where every path agrees.
#include "engine/draft.h"

// The lattice: a value starts undecided, and can only move to one variable and then to none.
static const sb_variable undecided;

static const sb_variable *agree(const sb_variable *a, const sb_variable *b)
{
    if (a == &undecided || b == &undecided)
        return a == &undecided ? b : a;
    return a == b ? a : NULL;
}

// A called function has no constant for its variable's address, and adds an offset to its frame's.
static const sb_variable *frame_variable(const sb_step *step)
{
    const sb_instruction *instruction = step->instruction;
    bool takes_address = instruction->form.op == SB_OP_MOV && instruction->sources->kind == SB_OPERAND_VARIABLE;
    return takes_address && instruction->sources->variable->space == SB_MOD_LOCAL ? instruction->sources->variable
                                                                                  : NULL;
}

static const sb_variable *derived(const sb_step *step, const sb_variable *const *bases)
{
    if (frame_variable(step))
        return frame_variable(step);
    const sb_variable *a = bases[step->sources[0].index], *b = bases[step->sources[1].index];
    switch (step->form.op) {
    case SB_OP_MOV:
    case SB_OP_CVT: return step->source_count == 1 && !step->form.vector ? a : NULL;
    case SB_OP_SELP: return agree(a, b);
    case SB_OP_MAD: return bases[step->sources[2].index];
    case SB_OP_SUB: return b ? NULL : a;
    case SB_OP_ADD:
        if (a == &undecided || b == &undecided)
            return &undecided;
        return a && b ? NULL : a ? a : b;
    default: return NULL;
    }
}

void sb_trace_provenance(sb_draft *draft)
{
    if (!draft->program->placements.count)
        return;
    const sb_variable **bases = SB_NEW(draft->arena, const sb_variable *, draft->values.count);
    for (uint32_t i = 0; i < draft->values.count; i++)
        bases[i] = draft->values.items[i].kind == SB_VALUE_COMPUTED ? &undecided : draft->values.items[i].variable;
    for (bool changed = true; changed;) {
        changed = false;
        SB_EACH (basic_block, draft->order)
            SB_EACH (step, (*basic_block)->steps) {
                const sb_variable *base = bases[step->sources[0].index];
                step->variable = step->accesses && base != &undecided ? base : NULL;
                if (!step->result.width)
                    continue;
                base = agree(bases[step->result.index], derived(step, bases));
                changed |= base != bases[step->result.index];
                bases[step->result.index] = base;
            }
    }
}
