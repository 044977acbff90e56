#include "ptxas/operand_order.h"

#include "ptxas/regions.h"

// ptxas sorts two operands by its own numbers for their registers. The values that the PTX computes come first, in
// program order. Those that ptxas makes for itself follow, latest first.
typedef enum origin {
    COMPUTED,
    EXPANDED, // by the routine that stands for a division, reciprocal or root
    MERGED,   // from several paths, or by a selp
    CONSTANT,
} origin;

bool sb_order_matters(const sb_form *form)
{
    sb_op op = form->op;
    return form->type == SB_TYPE_F64 &&
           (op == SB_OP_ADD || op == SB_OP_SUB || op == SB_OP_MUL || op == SB_OP_FMA || op == SB_OP_MAD);
}

static uint64_t rank(origin kind, uint32_t index)
{
    return (uint64_t)kind << 32 | (kind == COMPUTED ? index : UINT32_MAX - index);
}

static bool is_folded_into_reader(const sb_instruction *instruction)
{
    sb_op op = instruction->form.op;
    return (op == SB_OP_MOV || op == SB_OP_NEG || op == SB_OP_ABS) && instruction->source_count == 1;
}

// Only a register's last merge counts as one.
static uint64_t rank_of_merge(const sb_flow *flow, uint32_t index, uint32_t source)
{
    sb_indices reaching = flow->facts[index].reaching[source];
    if (!reaching.count)
        return rank(MERGED, 0);
    uint32_t latest = 0;
    SB_EACH (each, reaching)
        latest = *each > latest ? *each : latest;
    sb_indices all = flow->definitions[flow->function->instructions.items[index].sources[source].index];
    return rank(latest == all.items[all.count - 1] ? MERGED : COMPUTED, latest);
}

static uint64_t rank_of(const sb_flow *flow, uint32_t index, uint32_t source)
{
    const sb_instruction *code = flow->function->instructions.items;
    uint64_t bits;
    if (sb_constant_source(flow, index, source, &bits))
        return rank(CONSTANT, 0);
    int64_t definition = sb_sole_definition(flow, index, source);
    // Chains of copies are short in compiled code; the bound keeps a long one from taking quadratic time.
    for (int copies = 0; copies < 16 && definition != SB_NOWHERE && is_folded_into_reader(&code[definition]);
         copies++) {
        index = (uint32_t)definition;
        source = 0;
        definition = sb_sole_definition(flow, index, source);
    }
    if (definition == SB_NOWHERE)
        return rank_of_merge(flow, index, source);
    if (code[definition].form.op == SB_OP_SELP)
        return rank(MERGED, (uint32_t)definition);
    return rank(sb_ends_region(flow, (uint32_t)definition) ? EXPANDED : COMPUTED, (uint32_t)definition);
}

bool sb_swaps_sources(const sb_flow *flow, uint32_t index)
{
    return rank_of(flow, index, 0) > rank_of(flow, index, 1);
}
