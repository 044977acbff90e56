#include "ptxas/decisions.h"

#include "ptxas/operand_order.h"
#include "ptxas/provenance.h"
#include "ptxas/regions.h"
#include "ptxas/terms.h"

typedef struct matcher {
    sb_arena *scratch;
    const sb_flow *flow;
    const sb_instruction *code;
    sb_searcher *searcher;
    sb_sass_tracer *tracer;
} matcher;

typedef struct match {
    double score;
    sb_order order;
} match;

static bool is_fusable_sum(const sb_form *form)
{
    return sb_is_sum(form) && sb_is_real(form->type);
}

static bool is_arithmetic(const sb_form *form)
{
    return is_fusable_sum(form) || sb_order_matters(form);
}

// Scores mainly the share of the machine operand's origins that the PTX operand has too. The converse weighs less, as
// one copy of a loop's body sees only some origins. Another word of one load counts a little, as ptxas may narrow
// loads.
static double similarity(sb_origins machine, sb_origins written)
{
    double shared = 0;
    SB_EACH (one, machine)
        SB_EACH (other, written)
            shared += *one == *other ? 1 : *one >> 32 && *one >> 32 == *other >> 32 ? 0.125 : 0;
    return shared > 0 ? shared / machine.count + 0.25 * shared / written.count : 0;
}

static match match_pair(const sb_origins machine[2], sb_origins first, sb_origins second)
{
    double kept = similarity(machine[0], first) + similarity(machine[1], second);
    double swapped = similarity(machine[0], second) + similarity(machine[1], first);
    if (kept == swapped)
        return (match){kept, SB_ORDER_UNKNOWN};
    return kept > swapped ? (match){kept, SB_ORDER_KEPT} : (match){swapped, SB_ORDER_SWAPPED};
}

// An approximate division's factors are its dividend and a reciprocal, either of which it may have scaled.
static match match_factors(const matcher *state, const sb_origins machine[2], uint32_t product)
{
    const sb_instruction *instruction = &state->code[product];
    sb_origins first = sb_provenance_of(state->searcher, product, 0).origins, own = {0};
    if (instruction->form.op == SB_OP_MUL)
        return match_pair(machine, first, sb_provenance_of(state->searcher, product, 1).origins);
    sb_note_origin(state->scratch, &own, sb_origin_at(instruction->ptx_line, 0));
    sb_note_origin(state->scratch, &own, SB_ORIGIN_CONSTANT);
    sb_note_origin(state->scratch, &first, own.items[0]);
    return match_pair(machine, first, own);
}

static void match_fused(const matcher *state, const sb_origins machine[3], const sb_provenance terms[2],
                        sb_decision *decision)
{
    double best = 0;
    decision->is_unclear = true;
    for (int k = 0; k < 2; k++) {
        SB_EACH (product, terms[k].products) {
            match factors = match_factors(state, machine, *product);
            double score = factors.score + similarity(machine[2], terms[!k].origins);
            decision->is_unclear |= score == best && decision->fused_source != k;
            if (score > best) {
                best = score;
                *decision =
                    (sb_decision){true, false, true, terms[k].origins.count > 1, k, factors.order, decision->place};
            }
        }
    }
}

// Returns false if the machine instruction is no copy of this one.
static bool decode_copy(const matcher *state, uint32_t index, const sb_sass *code, uint32_t copy, sb_decision *decision)
{
    const sb_form *form = &state->code[index].form;
    const sb_sass_instruction *made = &code->items[copy];
    bool adds = form->op == SB_OP_ADD || form->op == SB_OP_SUB;
    bool is_fused = made->kind == SB_SASS_FMA && is_fusable_sum(form);
    if (made->is_double != (form->type == SB_TYPE_F64) || (!is_fused && adds != (made->kind == SB_SASS_ADD)))
        return false;
    *decision = (sb_decision){true, .is_conclusive = is_fusable_sum(form) && !is_fused, .fused_source = SB_NOWHERE,
                              .place = sb_loop_around(state->tracer, copy)};
    if (!is_fused && !made->is_double)
        return true;
    sb_origins machine[3] = {0};
    for (uint32_t i = 0; i < 2U + is_fused; i++)
        machine[i] = sb_trace_source(state->tracer, copy, i);
    sb_provenance terms[] = {sb_provenance_of(state->searcher, index, 0), sb_provenance_of(state->searcher, index, 1)};
    if (is_fused)
        match_fused(state, machine, terms, decision);
    else
        decision->order = match_pair(machine, terms[0].origins, terms[1].origins).order;
    if (!made->is_double)
        decision->order = SB_ORDER_UNKNOWN;
    return true;
}

// The arithmetic on a line of PTX.
typedef struct on_line {
    uint32_t count, last;
} on_line;

const sb_decisions *sb_read_decisions(sb_arena *scratch, const sb_flow *flow, const sb_sass *code)
{
    const matcher state = {scratch, flow, flow->function->instructions.items, sb_searcher_of(scratch, flow),
                           sb_sass_tracer_of(scratch, code)};
    uint32_t count = flow->function->instructions.count;
    sb_decisions *decided = SB_NEW(scratch, sb_decisions, count);
    sb_map lines = {0};
    for (uint32_t i = 0; i < count; i++) {
        on_line *line = SB_RECORD(scratch, &lines, state.code[i].ptx_line, on_line);
        if (is_arithmetic(&state.code[i].form))
            *line = (on_line){line->count + 1, i};
    }
    for (uint32_t i = 0; i < count; i++) {
        const sb_form *form = &state.code[i].form;
        const on_line *line = SB_RECORD(scratch, &lines, state.code[i].ptx_line, on_line);
        decided[i].is_examined = line->count < 2 && (sb_kind_of(form->type) < SB_KIND_FLOAT || sb_is_real(form->type));
    }
    bool has_code = false;
    for (uint32_t copy = 0; copy < code->count; copy++) {
        const sb_sass_instruction *made = &code->items[copy];
        const on_line *line = SB_FIND(&lines, made->line, on_line);
        has_code |= line != NULL;
        sb_decision decision;
        if (line && line->count == 1 && made->kind >= SB_SASS_ADD && made->kind <= SB_SASS_FMA &&
            flow->facts[line->last].is_live && decode_copy(&state, line->last, code, copy, &decision))
            SB_PUSH(scratch, decided[line->last].copies, decision);
    }
    return has_code ? decided : NULL;
}

sb_decision sb_common_decision(const sb_decisions *decided, uint32_t first, uint32_t stride)
{
    if (first >= decided->copies.count)
        return (sb_decision){decided->is_examined};
    sb_decision common = decided->copies.items[first];
    int swaps = 0;
    for (uint32_t i = first; i < decided->copies.count; i += stride) {
        const sb_decision *each = &decided->copies.items[i];
        common.is_unclear |= each->is_unclear || each->fused_source != common.fused_source;
        swaps += (each->order == SB_ORDER_SWAPPED) - (each->order == SB_ORDER_KEPT);
    }
    common.order = swaps > 0 ? SB_ORDER_SWAPPED : swaps < 0 ? SB_ORDER_KEPT : common.order;
    common.is_conclusive &= !common.is_unclear;
    return common;
}

// A product whose only use is a sum in its region always fuses, unless the sum's other product does.
static bool is_plain_term(const sb_flow *flow, const uint32_t *regions, uint32_t sum, uint32_t source, uint32_t product)
{
    return sb_sole_definition(flow, sum, source) == product &&
           flow->function->instructions.items[product].form.op == SB_OP_MUL && flow->facts[product].uses == 1 &&
           regions[product] == regions[sum];
}

bool sb_has_choice(sb_arena *scratch, const sb_flow *flow)
{
    sb_searcher *searcher = sb_searcher_of(scratch, flow);
    const uint32_t *regions = sb_regions_of(scratch, flow);
    SB_EACH (index, flow->order) {
        if (!flow->facts[*index].is_live || !is_fusable_sum(&flow->function->instructions.items[*index].form))
            continue;
        for (uint32_t k = 0; k < 2; k++) {
            sb_indices products = sb_provenance_of(searcher, *index, k).products;
            if (products.count && !is_plain_term(flow, regions, *index, k, products.items[0]))
                return true;
        }
    }
    return false;
}
