#include "ptxas/ptxas.h"

#include "base/bits.h"
#include "base/floats.h"
#include "ptx/builder.h"
#include "ptxas/assembler.h"
#include "ptxas/deferred.h"
#include "ptxas/fold.h"
#include "ptxas/operand_order.h"
#include "ptxas/pairing.h"
#include "ptxas/unrolling.h"

// The operands that a product saves for its sums, or a reciprocal for the division that cancels it.
typedef struct saved {
    sb_operand factors[2];
    sb_operand sources[2]; // as written
    bool is_wanted;        // by an instruction that cancels it
} saved;

typedef struct fusing {
    sb_arena *arena, scratch;
    sb_function *function, original;
    sb_assembler *assembler;
    sb_deferred_orders *deferred;
    sb_rewrite rewrite;
    sb_flow flow;
    const sb_decision *decisions;
    const sb_pairing *pairings;
    saved *saved;
    uint32_t *starts; // of each original instruction in the new body, which follows flow.order
    uint32_t *ends;
    const sb_instruction *uncertain;
} fusing;

static sb_operand single(float value)
{
    return (sb_operand){SB_OPERAND_IMMEDIATE, SB_TYPE_F32, .value = sb_bits_of_float(value)};
}

static sb_operand number(sb_type type, float value)
{
    return type == SB_TYPE_F64 ? (sb_operand){SB_OPERAND_IMMEDIATE, type, .value = sb_bits_of_double(value)}
                               : single(value);
}

static sb_instruction *last_emitted(const fusing *state)
{
    return &state->function->instructions.items[state->function->instructions.count - 1];
}

// The annotation of the last instruction emitted, for the caller to add to.
static sb_lowering *annotate(const fusing *state)
{
    sb_lowering *lowering = SB_NEW(state->arena, sb_lowering, 1);
    *lowering = sb_lowering_of(last_emitted(state));
    last_emitted(state)->lowering = lowering;
    return lowering;
}

static void set_as_written(const fusing *state, const sb_instruction *written, uint32_t count)
{
    sb_lowering *lowering = annotate(state);
    lowering->as_written = written;
    lowering->written_count = count;
}

// Emits a step that only prepares operands.
static sb_operand prepare(fusing *state, sb_form form, const sb_operand *sources, uint32_t count)
{
    sb_operand result = sb_new_register(&state->rewrite, form.op == SB_OP_SETP ? SB_TYPE_PRED : form.type);
    sb_emit(&state->rewrite, form, &result, sources, count);
    last_emitted(state)->guard = (sb_operand){0};
    annotate(state)->is_auxiliary = true;
    return result;
}

// Copies an operand whose register may be overwritten before the sum reads it.
static sb_operand preserved(fusing *state, sb_operand operand)
{
    if (operand.kind != SB_OPERAND_REGISTER || state->flow.definitions[operand.index].count < 2)
        return operand;
    sb_type type = operand.type;
    if (!sb_is_real(type))
        operand.type = sb_type_bits(type) == 16 ? SB_TYPE_B16 : sb_type_bits(type) == 32 ? SB_TYPE_B32 : SB_TYPE_B64;
    operand = prepare(state, (sb_form){SB_OP_MOV, operand.type}, &operand, 1);
    operand.type = type;
    return operand;
}

static sb_operand negation(fusing *state, sb_operand operand)
{
    if (operand.kind != SB_OPERAND_IMMEDIATE || sb_kind_of(operand.type) != SB_KIND_FLOAT)
        return prepare(state, (sb_form){SB_OP_NEG, operand.type}, &operand, 1);
    operand.value ^= UINT64_C(1) << (sb_type_bits(operand.type) - 1);
    return operand;
}

static sb_form multiplication_like(const sb_form *form)
{
    return (sb_form){SB_OP_MUL, form->type, .rounding = SB_MOD_RN, .flags = form->flags & SB_BIT(SB_FLAG_FTZ)};
}

static sb_operand scale_where(fusing *state, sb_operand size, sb_modifier compare, float limit, float scale,
                              sb_operand otherwise)
{
    sb_operand test[] = {size, single(limit)};
    sb_operand choice[] = {single(scale), otherwise,
                           prepare(state, (sb_form){SB_OP_SETP, SB_TYPE_F32, .compare = compare}, test, 2)};
    return prepare(state, (sb_form){SB_OP_SELP, SB_TYPE_F32}, choice, 3);
}

static void scale_quotient(fusing *state, const sb_form *form, sb_operand sides[2])
{
    if (!sb_scales_tiny(form) && !sb_scales_huge(form))
        return;
    sb_operand size = prepare(state, (sb_form){SB_OP_ABS, SB_TYPE_F32}, &sides[1], 1);
    sb_operand scale = single(1);
    if (sb_scales_tiny(form))
        scale = scale_where(state, size, SB_MOD_LT, 0x1p-126F, 0x1p24F, scale);
    if (sb_scales_huge(form))
        scale = scale_where(state, size, SB_MOD_GT, 0x1p126F, 0x1p-2F, scale);
    for (int i = 0; i < 2; i++)
        sides[i] = prepare(state, multiplication_like(form), (sb_operand[]){sides[i], scale}, 2);
}

// If ptxas knows the divisor's reciprocal at compile time, turns the dividend in factors[0] into two factors.
static bool known_reciprocal(fusing *state, uint32_t index, sb_operand factors[2])
{
    const sb_form *form = &state->original.instructions.items[index].form;
    int64_t cancelled = sb_cancelled_reciprocal(&state->flow, index);
    uint64_t divisor;
    if (cancelled != SB_NOWHERE) {
        factors[1] = state->saved[cancelled].sources[0];
        return true;
    }
    if (form->op != SB_OP_DIV || !sb_constant_source(&state->flow, index, 1, &divisor))
        return false;
    sb_reciprocal reciprocal = sb_fold_reciprocal(form, divisor);
    if (reciprocal.scale != 1)
        factors[0] = prepare(state, multiplication_like(form), (sb_operand[]){factors[0], single(reciprocal.scale)}, 2);
    factors[1] = single(reciprocal.value);
    return true;
}

static void save_factors(fusing *state, uint32_t index)
{
    const sb_instruction *product = state->rewrite.origin;
    saved *kept = &state->saved[index];
    for (uint32_t i = 0; i < product->source_count; i++)
        kept->sources[i] = preserved(state, product->sources[i]);
    kept->factors[0] = product->form.op == SB_OP_RCP ? single(1) : kept->sources[0];
    kept->factors[1] = kept->sources[product->source_count - 1];
    if (product->form.op == SB_OP_MUL || known_reciprocal(state, index, kept->factors))
        return;
    scale_quotient(state, &product->form, kept->factors);
    sb_form form = {SB_OP_RCP, SB_TYPE_F32, .rounding = SB_MOD_APPROX, .flags = SB_BIT(SB_FLAG_FTZ)};
    kept->factors[1] = prepare(state, form, &kept->factors[1], 1);
}

static void save_reciprocal(fusing *state, uint32_t index)
{
    const sb_instruction *instruction = state->rewrite.origin;
    bool is_power = instruction->form.op == SB_OP_EX2;
    sb_operand source = is_power ? negation(state, instruction->sources[0]) : instruction->sources[0];
    state->saved[index].sources[0] =
        prepare(state, is_power ? instruction->form : (sb_form){SB_OP_MOV, SB_TYPE_F32}, &source, 1);
}

// Records the two instructions that the last one emitted replaces: the product, and `last`, whose sources are
// `operand` and the product.
static void record_replaced(fusing *state, sb_term term, sb_form last, sb_operand operand)
{
    const sb_instruction *product = &state->original.instructions.items[term.product];
    sb_form first = product->form.rounding ? product->form : multiplication_like(&product->form);
    sb_operand value = sb_emit_value(&state->rewrite, first, state->saved[term.product].sources, product->source_count);
    sb_emit(&state->rewrite, last, state->rewrite.origin->results, (sb_operand[]){operand, value}, 2);
    sb_instruction *written = SB_NEW(state->arena, sb_instruction, 2);
    for (int i = 2; i-- > 0; state->function->instructions.count--)
        written[i] = *last_emitted(state);
    set_as_written(state, written, 2);
}

// The scaled product is exact in a double, so it is rounded only once.
static void fuse_scale(fusing *state, uint32_t index)
{
    const sb_instruction *scaling = state->rewrite.origin;
    const sb_pairing *pairing = &state->pairings[index];
    sb_term term = pairing->terms[pairing->scaled_source];
    sb_operand scale = single(0);
    sb_constant_source(&state->flow, index, !pairing->scaled_source, &scale.value);
    if (scaling->form.op == SB_OP_DIV)
        scale = single(sb_fold_reciprocal(&scaling->form, scale.value).value);
    uint32_t flushing = scaling->form.flags & SB_BIT(SB_FLAG_FTZ);
    sb_operand wide[2] = {
        {SB_OPERAND_IMMEDIATE, SB_TYPE_F64, .value = sb_bits_of_double(sb_float_of_bits((uint32_t)scale.value))}};
    for (int i = 0; i < 2; i++) {
        wide[1] = prepare(state, (sb_form){SB_OP_CVT, SB_TYPE_F64, SB_TYPE_F32, .flags = flushing},
                          &state->saved[term.product].factors[i], 1);
        wide[0] = prepare(state, multiplication_like(&(sb_form){.type = SB_TYPE_F64}), wide, 2);
    }
    wide[0] = prepare(state, (sb_form){SB_OP_CVT, SB_TYPE_F32, SB_TYPE_F64, SB_MOD_RN, .flags = flushing}, wide, 1);
    // Unlike a conversion, a multiplication gives every NaN the same bits.
    wide[1] = single(1);
    sb_emit(&state->rewrite, multiplication_like(&scaling->form), scaling->results, wide, 2);
    record_replaced(state, term, multiplication_like(&scaling->form), scale);
}

// Whether a sum comes to x - 2x or 2x - x. `is_opposed` says that its two terms have opposite signs.
static bool subtracts_double(const fusing *state, uint32_t index, bool is_opposed)
{
    const sb_pairing *pairing = &state->pairings[index];
    uint32_t product = (uint32_t)pairing->terms[pairing->fused_source].product;
    const sb_form *form = &state->original.instructions.items[product].form;
    if (form->op != SB_OP_MUL || sb_has(&state->rewrite.origin->form, SB_FLAG_SAT))
        return false;
    for (uint32_t i = 0; i < 2; i++) {
        uint64_t bits;
        if (sb_constant_source(&state->flow, product, i, &bits) && sb_is_real(form->type) &&
            bits == number(form->type, is_opposed ? 2 : -2).value &&
            sb_same_value(&state->flow, product, !i, index, !pairing->fused_source))
            return true;
    }
    return false;
}

static void fuse_sum(fusing *state, uint32_t index)
{
    const sb_pairing *pairing = &state->pairings[index];
    const sb_instruction *sum = state->rewrite.origin;
    bool subtracts = sum->form.op == SB_OP_SUB;
    sb_term term = pairing->terms[pairing->fused_source];
    term.negated ^= subtracts && pairing->fused_source == 1;
    const sb_operand *factors = state->saved[term.product].factors;
    sb_operand sources[] = {factors[0], factors[1], sum->sources[!pairing->fused_source]};
    if (term.negated) {
        sb_operand *factor = &sources[sources[1].kind == SB_OPERAND_IMMEDIATE];
        *factor = negation(state, *factor);
    }
    if (subtracts && pairing->fused_source == 0)
        sources[2] = negation(state, sources[2]);
    sb_form form = {SB_OP_FMA, sum->form.type, .rounding = SB_MOD_RN, .flags = sum->form.flags};
    // ptxas simplifies x - 2x to -x, even where x is infinite or zero.
    bool cancels = subtracts_double(state, index, term.negated != (subtracts && pairing->fused_source == 0));
    if (cancels)
        sb_emit(&state->rewrite, multiplication_like(&form), sum->results,
                (sb_operand[]){sources[2], number(form.type, -1)}, 2);
    else
        sb_emit(&state->rewrite, form, sum->results, sources, 3);
    annotate(state)->is_fused = !cancels;
    form.op = term.negated ? SB_OP_SUB : SB_OP_ADD;
    if (cancels || state->original.instructions.items[term.product].form.op != SB_OP_MUL)
        record_replaced(state, term, form, sources[2]);
}

// Folds a constant, or multiplies by a known reciprocal. Returns false if ptxas does neither.
static bool simplify(fusing *state, uint32_t index)
{
    const sb_instruction *instruction = state->rewrite.origin;
    const sb_fact *fact = &state->flow.facts[index];
    sb_operand sources[] = {instruction->sources[0], {SB_OPERAND_IMMEDIATE, SB_TYPE_F32, .value = fact->constants[0]}};
    if (!fact->is_constant && !known_reciprocal(state, index, sources))
        return false;
    if (fact->is_constant || instruction->form.op == SB_OP_RCP)
        sb_emit(&state->rewrite, (sb_form){SB_OP_MOV, SB_TYPE_F32}, instruction->results, &sources[1], 1);
    else
        sb_emit(&state->rewrite, multiplication_like(&instruction->form), instruction->results, sources, 2);
    set_as_written(state, instruction, 1);
    return true;
}

static bool is_approximate_single(const sb_form *form)
{
    return sb_is_approximate(form) && form->type == SB_TYPE_F32;
}

// A fused sum has its factors in the order that its product would have had.
static void note_operand_order(fusing *state, uint32_t index)
{
    const sb_pairing *pairing = &state->pairings[index];
    const sb_decision *decision = &state->decisions[index];
    if (pairing->fused_source != SB_NOWHERE)
        index = (uint32_t)pairing->terms[pairing->fused_source].product;
    bool is_known = decision->order != SB_ORDER_UNKNOWN && decision->fused_source == pairing->fused_source;
    sb_lowering *lowering = annotate(state);
    lowering->is_swapped = is_known ? decision->order == SB_ORDER_SWAPPED : sb_swaps_sources(&state->flow, index);
    lowering->deferred = state->deferred;
}

static void rewrite_instruction(fusing *state, uint32_t index)
{
    const sb_instruction *instruction = state->rewrite.origin = &state->original.instructions.items[index];
    const sb_pairing *pairing = &state->pairings[index];
    state->starts[index] = state->function->instructions.count;
    if (pairing->is_fused)
        save_factors(state, index);
    if (state->saved[index].is_wanted)
        save_reciprocal(state, index);
    if (pairing->fused_source != SB_NOWHERE)
        fuse_sum(state, index);
    else if (pairing->scaled_source != SB_NOWHERE)
        fuse_scale(state, index);
    else if (!(is_approximate_single(&instruction->form) || sb_may_lose_ftz(&instruction->form)) ||
             !simplify(state, index))
        sb_keep(&state->rewrite, instruction);
    if (sb_order_matters(&instruction->form))
        note_operand_order(state, index);
    state->ends[index] = state->function->instructions.count;
}

// Adds `step` to the count of uses of whatever the instruction still reads, now that it is rewritten.
static void count_reads(const fusing *state, uint32_t *uses, uint32_t index, int step)
{
    const sb_pairing *pairing = &state->pairings[index];
    for (int k = 0; k < (int)state->original.instructions.items[index].source_count; k++) {
        sb_indices reaching = state->flow.facts[index].reaching[k];
        bool is_absorbed = k == pairing->fused_source || (k == pairing->scaled_source && !pairing->is_fused);
        for (uint32_t i = 0; i < reaching.count && !is_absorbed; i++)
            uses[reaching.items[i]] += (uint32_t)step;
    }
}

// Drops each fused product, and each copy of one, that nothing reads any more. Unreachable code keeps what
// it reads, since sb_vary may change those constants.
static void drop_unread(fusing *state)
{
    const sb_instruction *code = state->original.instructions.items;
    uint32_t *uses = SB_NEW(&state->scratch, uint32_t, state->original.instructions.count + 1);
    bool *is_kept = SB_NEW(&state->scratch, bool, state->original.registers.count);
    for (uint32_t i = 0; i < state->original.instructions.count; i++) {
        if (state->flow.facts[i].is_reachable)
            count_reads(state, uses, i, 1);
        for (uint32_t k = 0; !state->flow.facts[i].is_reachable && k < code[i].source_count; k++)
            if (code[i].sources[k].kind == SB_OPERAND_REGISTER)
                is_kept[code[i].sources[k].index] = true;
    }
    for (uint32_t position = state->flow.order.count; position-- > 0;) {
        uint32_t index = state->flow.order.items[position];
        int64_t product = state->pairings[index].value.product;
        if (product == SB_NOWHERE || !state->pairings[product].is_fused || state->pairings[product].is_needed ||
            uses[index] || is_kept[code[index].results[0].index])
            continue;
        if (product != index)
            count_reads(state, uses, index, -1);
        state->ends[index]--;
    }
}

// Products must be rewritten before their sums, which is not always the order in which they stand.
static void restore_order(fusing *state)
{
    const sb_instruction *emitted = state->function->instructions.items;
    state->rewrite = sb_rewrite_start(state->arena, state->function);
    for (uint32_t i = 0; i < state->original.instructions.count; i++) {
        if (!state->flow.facts[i].is_reachable)
            sb_keep(&state->rewrite, &state->original.instructions.items[i]);
        for (uint32_t k = state->starts[i]; k < state->ends[i]; k++)
            sb_keep(&state->rewrite, &emitted[k]);
    }
}

static void read_decisions(fusing *state)
{
    const sb_sass *code = NULL;
    if (state->assembler && sb_has_choice(&state->scratch, &state->flow)) {
        code = sb_assemble(state->arena, state->assembler);
    } else if (state->assembler) {
        state->deferred = SB_NEW(state->arena, sb_deferred_orders, 1);
        *state->deferred = (sb_deferred_orders){state->arena, *state->assembler, state->original};
    }
    const sb_decisions *decided = code ? sb_read_decisions(&state->scratch, &state->flow, code) : NULL;
    if (!decided) {
        state->decisions = SB_NEW(&state->scratch, sb_decision, state->original.instructions.count);
        return;
    }
    state->decisions = sb_unroll_loops(state->arena, &state->scratch, &state->flow, decided, state->function);
    bool has_grown = state->function->instructions.count != state->original.instructions.count;
    state->original = *state->function;
    if (has_grown)
        state->flow = sb_folded_flow(&state->scratch, &state->original);
}

static void fuse(void *context)
{
    fusing *state = context;
    state->flow = sb_folded_flow(&state->scratch, &state->original);
    read_decisions(state);
    uint32_t count = state->original.instructions.count;
    state->pairings = sb_pair_products(&state->scratch, &state->flow, state->decisions, &state->uncertain);
    state->saved = SB_NEW(&state->scratch, saved, count);
    state->starts = SB_NEW(&state->scratch, uint32_t, count);
    state->ends = SB_NEW(&state->scratch, uint32_t, count);
    state->rewrite = sb_rewrite_start(state->arena, state->function);
    SB_EACH (index, state->flow.order) {
        int64_t cancelled = sb_cancelled_reciprocal(&state->flow, *index);
        if (cancelled != SB_NOWHERE)
            state->saved[cancelled].is_wanted = true;
    }
    SB_EACH (index, state->flow.order)
        rewrite_instruction(state, *index);
    drop_unread(state);
    restore_order(state);
}

static bool may_change(const sb_function *function)
{
    bool any = false;
    SB_EACH (instruction, function->instructions) {
        const sb_form *form = &instruction->form;
        if (instruction->lowering)
            return false;
        any |= is_approximate_single(form) || sb_order_matters(form) ||
               (form->op == SB_OP_MUL && !form->rounding && !form->mode);
    }
    return any && !function->is_debug;
}

const sb_instruction *sb_fuse(sb_arena *arena, sb_function *function, sb_assembler *assembler)
{
    if (!may_change(function))
        return NULL;
    const sb_function given = *function;
    fusing state = {arena, .function = function, .original = given, assembler};
    sb_error error;
    sb_result_code status = sb_protect_with_default_floats(fuse, &state, &error);
    sb_arena_free(&state.scratch);
    if (status) {
        *function = given;
        sb_raise(status, "%s", error.message);
    }
    return state.uncertain;
}
