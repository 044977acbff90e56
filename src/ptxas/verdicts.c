#include "ptxas/verdicts.h"

#include "ptxas/ancestry.h"
#include "ptxas/operand_order.h"
#include "ptxas/terms.h"

typedef struct examiner {
    sb_arena *scratch;
    const sb_flow *flow;
    const sb_instruction *code;
    sb_searcher *searcher;
    sb_sass_tracer *tracer;
} examiner;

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
    return is_fusable_sum(form) || sb_order_shows(form);
}

// Most of all, how many of the machine operand's origins the PTX allows; then, how many of the PTX's it has. One copy
// of a loop's body sees only some of them. Another word of the same load counts a little, since ptxas may narrow it.
static double likeness(sb_origins machine, sb_origins written)
{
    double shared = 0;
    SB_EACH (one, machine)
        SB_EACH (other, written)
            shared += *one == *other ? 1 : *one >> 32 && *one >> 32 == *other >> 32 ? 0.125 : 0;
    return shared > 0 ? shared / machine.count + 0.25 * shared / written.count : 0;
}

static match match_pair(const sb_origins machine[2], sb_origins first, sb_origins second)
{
    double kept = likeness(machine[0], first) + likeness(machine[1], second);
    double swapped = likeness(machine[0], second) + likeness(machine[1], first);
    if (kept == swapped)
        return (match){kept, SB_ORDER_UNKNOWN};
    return kept > swapped ? (match){kept, SB_ORDER_KEPT} : (match){swapped, SB_ORDER_SWAPPED};
}

// An approximate division's factors are its dividend and a reciprocal, either of which it may have scaled.
static match match_factors(const examiner *state, const sb_origins machine[2], uint32_t product)
{
    const sb_instruction *instruction = &state->code[product];
    sb_origins first = sb_ancestry_of(state->searcher, product, 0).origins, own = {0};
    if (instruction->form.op == SB_OP_MUL)
        return match_pair(machine, first, sb_ancestry_of(state->searcher, product, 1).origins);
    sb_note_origin(state->scratch, &own, sb_origin_at(instruction->ptx_line, 0));
    sb_note_origin(state->scratch, &own, SB_ORIGIN_CONSTANT);
    sb_note_origin(state->scratch, &first, own.items[0]);
    return match_pair(machine, first, own);
}

static void judge_fused(const examiner *state, const sb_origins machine[3], const sb_ancestry terms[2],
                        sb_verdict *verdict)
{
    double best = 0;
    verdict->is_unclear = true;
    for (int k = 0; k < 2; k++) {
        SB_EACH (product, terms[k].products) {
            match factors = match_factors(state, machine, *product);
            double score = factors.score + likeness(machine[2], terms[!k].origins);
            verdict->is_unclear |= score == best && verdict->fused_source != k;
            if (score > best) {
                best = score;
                *verdict =
                    (sb_verdict){true, false, true, terms[k].origins.count > 1, k, factors.order, verdict->place};
            }
        }
    }
}

// Returns false if the machine instruction is no copy of this one.
static bool judge(const examiner *state, uint32_t index, const sb_sass *code, uint32_t copy, sb_verdict *verdict)
{
    const sb_form *form = &state->code[index].form;
    const sb_sass_instruction *made = &code->items[copy];
    bool adds = form->op == SB_OP_ADD || form->op == SB_OP_SUB;
    bool is_fused = made->kind == SB_SASS_FMA && is_fusable_sum(form);
    if (made->is_double != (form->type == SB_TYPE_F64) || (!is_fused && adds != (made->kind == SB_SASS_ADD)))
        return false;
    *verdict = (sb_verdict){true, .tells_fusing = is_fusable_sum(form) && !is_fused, .fused_source = SB_NOWHERE,
                            .place = sb_loop_around(state->tracer, copy)};
    if (!is_fused && !made->is_double)
        return true;
    sb_origins machine[3] = {0};
    for (uint32_t i = 0; i < 2U + is_fused; i++)
        machine[i] = sb_trace_source(state->tracer, copy, i);
    sb_ancestry terms[] = {sb_ancestry_of(state->searcher, index, 0), sb_ancestry_of(state->searcher, index, 1)};
    if (is_fused)
        judge_fused(state, machine, terms, verdict);
    else
        verdict->order = match_pair(machine, terms[0].origins, terms[1].origins).order;
    if (!made->is_double)
        verdict->order = SB_ORDER_UNKNOWN;
    return true;
}

// The arithmetic on a line of PTX.
typedef struct on_line {
    uint32_t count, last;
} on_line;

const sb_fates *sb_examine(sb_arena *scratch, const sb_flow *flow, const sb_sass *code)
{
    const examiner state = {scratch, flow, flow->function->instructions.items, sb_searcher_of(scratch, flow),
                            sb_sass_tracer_of(scratch, code)};
    uint32_t count = flow->function->instructions.count;
    sb_fates *fates = SB_NEW(scratch, sb_fates, count);
    sb_map lines = {0};
    for (uint32_t i = 0; i < count; i++) {
        on_line *line = SB_RECORD(scratch, &lines, state.code[i].ptx_line, on_line);
        if (is_arithmetic(&state.code[i].form))
            *line = (on_line){line->count + 1, i};
    }
    for (uint32_t i = 0; i < count; i++) {
        const sb_form *form = &state.code[i].form;
        const on_line *line = SB_RECORD(scratch, &lines, state.code[i].ptx_line, on_line);
        fates[i].is_examined = line->count < 2 && (sb_kind_of(form->type) < SB_KIND_FLOAT || sb_is_real(form->type));
    }
    bool is_there = false;
    for (uint32_t copy = 0; copy < code->count; copy++) {
        const sb_sass_instruction *made = &code->items[copy];
        const on_line *line = SB_FIND(&lines, made->line, on_line);
        is_there |= line != NULL;
        sb_verdict verdict;
        if (line && line->count == 1 && made->kind >= SB_SASS_ADD && made->kind <= SB_SASS_FMA &&
            flow->facts[line->last].is_live && judge(&state, line->last, code, copy, &verdict))
            SB_PUSH(scratch, fates[line->last].copies, verdict);
    }
    return is_there ? fates : NULL;
}

sb_verdict sb_verdict_of(const sb_fates *fates, uint32_t first, uint32_t stride)
{
    if (first >= fates->copies.count)
        return (sb_verdict){fates->is_examined};
    sb_verdict common = fates->copies.items[first];
    int swaps = 0;
    for (uint32_t i = first; i < fates->copies.count; i += stride) {
        const sb_verdict *each = &fates->copies.items[i];
        common.is_unclear |= each->is_unclear || each->fused_source != common.fused_source;
        swaps += (each->order == SB_ORDER_SWAPPED) - (each->order == SB_ORDER_KEPT);
    }
    common.order = swaps > 0 ? SB_ORDER_SWAPPED : swaps < 0 ? SB_ORDER_KEPT : common.order;
    common.tells_fusing &= !common.is_unclear;
    return common;
}

typedef struct ordering {
    sb_arena *arena, scratch;
    const sb_function *function;
    const sb_sass *code;
    sb_map orders;
} ordering;

static void find_orders(void *context)
{
    ordering *state = context;
    sb_flow flow = sb_flow_of(&state->scratch, state->function);
    const sb_fates *fates = sb_examine(&state->scratch, &flow, state->code);
    for (uint32_t i = 0; fates && i < state->function->instructions.count; i++) {
        sb_order order = sb_verdict_of(&fates[i], 0, 1).order;
        if (order != SB_ORDER_UNKNOWN)
            *SB_RECORD(state->arena, &state->orders, state->function->instructions.items[i].ptx_line, sb_order) = order;
    }
}

sb_map sb_orders_by_line(sb_arena *arena, const sb_function *function, const sb_sass *code)
{
    ordering state = {arena, .function = function, code};
    sb_with_arena(&state.scratch, find_orders, &state);
    return state.orders;
}

// A product that nothing reads but one sum close by always fuses, unless the sum's other product does.
static bool is_plain_term(const sb_flow *flow, uint32_t sum, uint32_t source, uint32_t product)
{
    return sb_sole_writer(flow, sum, source) == product &&
           flow->function->instructions.items[product].form.op == SB_OP_MUL && flow->facts[product].readers == 1 &&
           flow->facts[product].stretch == flow->facts[sum].stretch;
}

bool sb_is_worth_asking(sb_arena *scratch, const sb_flow *flow)
{
    sb_searcher *searcher = sb_searcher_of(scratch, flow);
    SB_EACH (index, flow->order) {
        if (!flow->facts[*index].is_live || !is_fusable_sum(&flow->function->instructions.items[*index].form))
            continue;
        for (uint32_t k = 0; k < 2; k++) {
            sb_numbers products = sb_ancestry_of(searcher, *index, k).products;
            if (products.count && !is_plain_term(flow, *index, k, products.items[0]))
                return true;
        }
    }
    return false;
}
