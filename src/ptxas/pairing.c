#include "ptxas/pairing.h"

#include "base/bits.h"
#include "ptxas/fold.h"
#include "ptxas/loops.h"
#include "ptxas/regions.h"
#include "ptxas/terms.h"

static const sb_term no_term = {SB_NOWHERE};

typedef struct matcher {
    const sb_flow *flow;
    const sb_instruction *code;
    const sb_decision *decisions;
    sb_pairing *pairings;
    const uint32_t *regions;
    const uint32_t *loops, *possible_loops; // those likely to be unrolled, and those that may be
} matcher;

// Returns 1 or -1 for a source that is that constant, else 0.
static int unit_source(const sb_flow *flow, uint32_t index, uint32_t source)
{
    uint64_t bits;
    sb_type type = flow->function->instructions.items[index].form.type;
    if (!sb_is_real(type) || !sb_constant_source(flow, index, source, &bits))
        return 0;
    double value = type == SB_TYPE_F32 ? sb_float_of_bits((uint32_t)bits) : sb_double_of_bits(bits);
    return (value == 1) - (value == -1);
}

static bool is_flushing_approximation(const sb_form *form, sb_op op)
{
    return form->op == op && form->rounding == SB_MOD_APPROX && form->type == SB_TYPE_F32 && sb_has(form, SB_FLAG_FTZ);
}

int64_t sb_cancelled_reciprocal(const sb_flow *flow, uint32_t index)
{
    const sb_instruction *code = flow->function->instructions.items;
    if (!is_flushing_approximation(&code[index].form, SB_OP_DIV) &&
        !is_flushing_approximation(&code[index].form, SB_OP_RCP))
        return SB_NOWHERE;
    int64_t definition = sb_sole_definition(flow, index, code[index].source_count - 1);
    if (definition == SB_NOWHERE || flow->facts[definition].is_constant)
        return SB_NOWHERE;
    bool is_lone_power =
        is_flushing_approximation(&code[definition].form, SB_OP_EX2) && flow->facts[definition].uses == 1;
    return is_lone_power || is_flushing_approximation(&code[definition].form, SB_OP_RCP) ? definition : SB_NOWHERE;
}

static bool reads_single_square(const matcher *state, uint32_t index)
{
    uint32_t definition = (uint32_t)sb_sole_definition(state->flow, index, 0);
    return state->code[index].form.type == SB_TYPE_F32 &&
           sb_defined_by(state->flow, &state->code[index], 0, SB_OP_MUL) &&
           state->pairings[definition].value.product == definition &&
           sb_same_value(state->flow, definition, 0, definition, 1);
}

// The source that the instruction copies, perhaps negated; or SB_NOWHERE.
static int copied_source(const matcher *state, uint32_t index, bool *negates)
{
    const sb_form *form = &state->code[index].form;
    *negates = form->op == SB_OP_NEG;
    if (state->flow->facts[index].is_guarded || form->vector || sb_has(form, SB_FLAG_SAT))
        return SB_NOWHERE;
    switch (form->op) {
    case SB_OP_MOV: return 0;
    case SB_OP_NEG:
        return sb_holds_floats(form->type) && !sb_defined_by(state->flow, &state->code[index], 0, SB_OP_ABS)
                   ? 0
                   : SB_NOWHERE;
    case SB_OP_ABS: return reads_single_square(state, index) ? 0 : SB_NOWHERE;
    case SB_OP_CVT:
        return form->type == form->source_type && sb_holds_floats(form->type) && !form->rounding ? 0 : SB_NOWHERE;
    case SB_OP_SELP:
        if (!sb_reads_source(state->flow, index, 0))
            return 1;
        return sb_reads_source(state->flow, index, 1) ? SB_NOWHERE : 0;
    case SB_OP_MUL:
    case SB_OP_DIV:
        for (int other = 1; other >= (form->op == SB_OP_DIV) && (form->op == SB_OP_MUL || sb_is_approximate(form));
             other--) {
            int unit = unit_source(state->flow, index, (uint32_t)other);
            *negates = unit < 0;
            if (unit)
                return !other;
        }
        return SB_NOWHERE;
    default: return SB_NOWHERE;
    }
}

static bool is_product(const matcher *state, uint32_t index)
{
    const sb_form *form = &state->code[index].form;
    return sb_is_product(form) && !state->flow->facts[index].is_guarded && !state->flow->facts[index].is_constant &&
           !(is_flushing_approximation(form, SB_OP_DIV) && unit_source(state->flow, index, 0));
}

static bool flushes(const matcher *state, int64_t index)
{
    return sb_has(&state->code[index].form, SB_FLAG_FTZ);
}

// Whether a source needs no register: a number, or a fixed place in constant memory, where a kernel's parameters are
// too.
static bool is_fixed(const matcher *state, uint32_t index, uint32_t source)
{
    uint64_t bits;
    if (sb_constant_source(state->flow, index, source, &bits))
        return true;
    int64_t definition = sb_sole_definition(state->flow, index, source);
    return definition != SB_NOWHERE && state->pairings[definition].is_fixed;
}

// The variable that a load names, itself or through a mov; or NULL.
static const sb_variable *variable_loaded(const matcher *state, uint32_t index)
{
    const sb_instruction *load = &state->code[index];
    const sb_operand *address = (sb_defined_by(state->flow, load, 0, SB_OP_MOV) ?: load)->sources;
    return address->kind == SB_OPERAND_VARIABLE ? address->variable : NULL;
}

static bool is_in_constant_memory(const sb_function *function, const sb_variable *variable)
{
    for (uint32_t i = 0; variable && function->is_kernel && i < function->parameters.count; i++)
        if (function->parameters.items[i].variable == variable)
            return true;
    return variable && variable->space == SB_MOD_CONST;
}

static bool gives_fixed(const matcher *state, uint32_t index)
{
    const sb_form *form = &state->code[index].form;
    switch (form->op) {
    case SB_OP_LD: return is_in_constant_memory(state->flow->function, variable_loaded(state, index));
    case SB_OP_MOV: return state->code[index].source_count == 1 && is_fixed(state, index, 0);
    case SB_OP_NEG:
    case SB_OP_ABS: return sb_holds_floats(form->type) && is_fixed(state, index, 0);
    default: return false;
    }
}

// Moving such a product to its sum keeps no more registers alive than leaving it, so ptxas moves it any distance.
static bool has_fixed_factor(const matcher *state, uint32_t index)
{
    const sb_form *form = &state->code[index].form;
    uint64_t divisor;
    if (form->op == SB_OP_MUL)
        return is_fixed(state, index, 0) || is_fixed(state, index, 1);
    if (form->op != SB_OP_DIV)
        return false;
    int64_t cancelled = sb_cancelled_reciprocal(state->flow, index);
    return sb_constant_source(state->flow, index, 1, &divisor) ||
           (cancelled != SB_NOWHERE && state->code[cancelled].form.op == SB_OP_RCP &&
            is_fixed(state, (uint32_t)cancelled, 0)) ||
           (is_flushing_approximation(form, SB_OP_DIV) && is_fixed(state, index, 0));
}

static sb_term term_of(const matcher *state, uint32_t index, uint32_t source)
{
    int64_t definition = sb_sole_definition(state->flow, index, source);
    return definition == SB_NOWHERE ? no_term : state->pairings[definition].value;
}

static bool flushes_alike(const matcher *state, uint32_t product, uint32_t other)
{
    return flushes(state, product) == flushes(state, other) &&
           state->code[product].form.type == state->code[other].form.type;
}

static bool can_fuse(const matcher *state, uint32_t product, uint32_t sum)
{
    return flushes_alike(state, product, sum) &&
           (state->regions[product] == state->regions[sum] || has_fixed_factor(state, product));
}

static void require_rounded(const matcher *state, sb_term term)
{
    if (term.product == SB_NOWHERE)
        return;
    state->pairings[term.product].is_needed |= !term.is_flushed;
    state->pairings[term.product].readers++;
}

static void follow_sum(const matcher *state, uint32_t index)
{
    sb_term *terms = state->pairings[index].terms;
    for (uint32_t i = 0; i < 2; i++) {
        terms[i] = term_of(state, index, i);
        if (terms[i].product != SB_NOWHERE && !can_fuse(state, (uint32_t)terms[i].product, index))
            terms[i] = no_term;
    }
    if (terms[0].product == terms[1].product)
        terms[0] = terms[1] = no_term;
    for (uint32_t i = 0; i < 2; i++)
        if (terms[i].product != SB_NOWHERE)
            state->pairings[terms[i].product].sums +=
                state->loops[index] && state->loops[index] != state->loops[terms[i].product] ? SB_UNROLLED_COPIES : 1;
}

static void apply_decision(const matcher *state, uint32_t index)
{
    int source = state->decisions[index].fused_source;
    sb_term term = source == SB_NOWHERE ? no_term : term_of(state, index, (uint32_t)source);
    if (term.product == SB_NOWHERE)
        return;
    state->pairings[index].terms[source] = term;
    state->pairings[index].fused_source = source;
    state->pairings[term.product].sums++;
    state->pairings[term.product].is_fused = true;
}

static void follow(const matcher *state, uint32_t index)
{
    sb_pairing *pairing = &state->pairings[index];
    pairing->is_fixed = gives_fixed(state, index);
    bool negates;
    int source = copied_source(state, index, &negates);
    if (source != SB_NOWHERE) {
        sb_term term = term_of(state, index, (uint32_t)source);
        if (term.product != SB_NOWHERE && (flushes(state, term.product) || !flushes(state, index)))
            pairing->value =
                (sb_term){term.product, term.negated != negates,
                          term.is_flushed || (state->code[index].form.op == SB_OP_NEG && flushes(state, index))};
    } else if (is_product(state, index)) {
        pairing->value = (sb_term){index};
    } else if (state->decisions[index].is_conclusive) {
        apply_decision(state, index);
    } else if (sb_is_sum(&state->code[index].form)) {
        follow_sum(state, index);
    }
}

// Marks the products that this instruction reads other than as a term of a sum or to copy them.
static void find_rounded_uses(const matcher *state, uint32_t index)
{
    const sb_pairing *pairing = &state->pairings[index];
    if (pairing->value.product != SB_NOWHERE && pairing->value.product != index)
        return;
    for (uint32_t k = 0; k < state->code[index].source_count; k++) {
        sb_indices reaching = state->flow->facts[index].reaching[k];
        if ((k < 2 && pairing->terms[k].product != SB_NOWHERE) || !sb_reads_source(state->flow, index, k))
            continue;
        SB_EACH (each, reaching)
            if (*each < state->flow->function->instructions.count)
                require_rounded(state, state->pairings[*each].value);
    }
}

static void find_returned_products(const matcher *state, uint32_t index)
{
    SB_EACH (result, state->flow->function->returns)
        if (result->kind == SB_OPERAND_REGISTER && state->pairings[index].value.product != SB_NOWHERE &&
            state->code[index].results[0].index == result->index)
            require_rounded(state, state->pairings[index].value);
}

// Of two products, a sum takes the one with fewer sums, and of equals the first.
static void choose(const matcher *state, sb_pairing *sum, uint32_t most_sums)
{
    if (sum->fused_source != SB_NOWHERE)
        return;
    for (int i = 0; i < 2; i++) {
        const sb_pairing *product =
            sum->terms[i].product == SB_NOWHERE ? NULL : &state->pairings[sum->terms[i].product];
        if (product && !product->is_needed && product->sums <= most_sums) {
            sum->fused_source = i;
            most_sums = product->sums - 1;
        }
    }
    if (sum->fused_source == SB_NOWHERE)
        return;
    state->pairings[sum->terms[sum->fused_source].product].is_fused = true;
    require_rounded(state, sum->terms[!sum->fused_source]);
}

// The product of an unrolled loop that a source may read in a later iteration, or after the loop.
static const sb_pairing *carried_product(const matcher *state, uint32_t index, uint32_t source)
{
    const uint32_t *loops = state->possible_loops;
    const sb_fact *facts = state->flow->facts;
    sb_indices reaching = facts[index].reaching[source];
    SB_EACH (each, reaching) {
        uint32_t definition = *each;
        if (definition >= state->flow->function->instructions.count || !loops[definition])
            continue;
        int64_t product = state->pairings[definition].value.product;
        if (product != SB_NOWHERE && loops[product] &&
            (loops[definition] != loops[index] || facts[definition].position >= facts[index].position))
            return &state->pairings[product];
    }
    return NULL;
}

// The copies of an unrolled loop's body then fuse differently from one another, and samebits has only one.
static bool depends_on_unrolling(const matcher *state, uint32_t index)
{
    const uint32_t *loops = state->possible_loops;
    const sb_instruction *instruction = &state->code[index];
    // Unrolling also decides between a product from outside, which then has several sums, and one from inside.
    const sb_term *terms = state->pairings[index].terms;
    if (loops[index] && terms[0].product != SB_NOWHERE && terms[1].product != SB_NOWHERE &&
        loops[terms[0].product] != loops[index] && loops[terms[1].product] == loops[index])
        return true;
    for (uint32_t k = 0; k < instruction->source_count; k++) {
        const sb_pairing *product = carried_product(state, index, k);
        if (product && (product->sums || (loops[index] && sb_is_sum(&instruction->form))))
            return true;
    }
    return false;
}

// The product that an unfused sum reads, if only their regions or the product's other uses prevent fusing.
static int64_t unfused_product(const matcher *state, uint32_t index, uint32_t source)
{
    if (!sb_is_sum(&state->code[index].form) || state->pairings[index].fused_source != SB_NOWHERE)
        return SB_NOWHERE;
    int64_t product = term_of(state, index, source).product;
    bool is_apart = product != SB_NOWHERE && product != term_of(state, index, !source).product &&
                    flushes_alike(state, (uint32_t)product, index);
    return is_apart ? product : SB_NOWHERE;
}

// Whether a sum in an unrolled loop reads a product in its first iteration only.
static bool starts_from_product(const matcher *state, uint32_t index, uint32_t source)
{
    sb_indices reaching = state->flow->facts[index].reaching[source];
    if (!state->possible_loops[index] || !sb_is_sum(&state->code[index].form) || reaching.count < 2 ||
        state->pairings[index].fused_source != SB_NOWHERE)
        return false;
    SB_EACH (each, reaching)
        if (*each < state->flow->function->instructions.count && state->pairings[*each].value.product != SB_NOWHERE)
            return true;
    return false;
}

// ptxas may compute a sum that only a selp reads under the selp's predicate, with a copy of a product that is cheap.
static bool selects_unfused_sum(const matcher *state, uint32_t index, uint32_t source)
{
    int64_t sum =
        state->code[index].form.op == SB_OP_SELP ? sb_sole_definition(state->flow, index, source) : SB_NOWHERE;
    for (uint32_t i = 0; sum != SB_NOWHERE && state->flow->facts[sum].uses == 1 && i < 2; i++) {
        int64_t product = unfused_product(state, (uint32_t)sum, i);
        if (product != SB_NOWHERE && has_fixed_factor(state, (uint32_t)product))
            return true;
    }
    return false;
}

// ptxas sinks a product with its only sum, and does not copy it, if they share a region and no operand, and both
// factors are in registers. Inlined powf has such a product.
static bool may_be_copied(const matcher *state, uint32_t product, uint32_t sum)
{
    for (uint32_t i = 0; i < state->code[product].source_count; i++)
        if (sb_same_value(state->flow, product, i, sum, 0) || sb_same_value(state->flow, product, i, sum, 1))
            return true;
    return has_fixed_factor(state, product) || state->pairings[product].sums > 1 ||
           state->regions[product] != state->regions[sum];
}

// Once ptxas has moved a sum, or unrolled its loop, it may give it a copy of the product to fuse with. Whether it does
// depends on its count of live registers.
static bool depends_on_motion(const matcher *state, const bool *sinkable, uint32_t index)
{
    const uint32_t *loops = state->possible_loops;
    for (uint32_t i = 0; i < 2 && i < state->code[index].source_count; i++) {
        int64_t product = unfused_product(state, index, i);
        if (product != SB_NOWHERE && ((sinkable[index] && may_be_copied(state, (uint32_t)product, index)) ||
                                      (loops[index] && loops[index] != loops[product])))
            return true;
        if (starts_from_product(state, index, i) || selects_unfused_sum(state, index, i))
            return true;
    }
    return false;
}

static bool is_uncertain(const matcher *state, const bool *sinkable, uint32_t index)
{
    const sb_decision *decision = &state->decisions[index];
    if (!decision->is_examined)
        return depends_on_unrolling(state, index) || depends_on_motion(state, sinkable, index);
    return decision->is_unclear ||
           (decision->is_conclusive && decision->fused_source != state->pairings[index].fused_source);
}

static const sb_instruction *first_uncertain(sb_arena *scratch, const matcher *state)
{
    const bool *sinkable = sb_sinkable(scratch, state->flow, state->regions);
    SB_EACH (index, state->flow->order)
        if (state->flow->facts[*index].is_live && is_uncertain(state, sinkable, *index))
            return &state->code[*index];
    return NULL;
}

// The card's f32 multiply can scale its result by 2, 4 or 8, or divide it so, before it rounds.
static bool is_built_in_scale(const matcher *state, uint32_t index, uint32_t source)
{
    const sb_form *form = &state->code[index].form;
    uint64_t bits;
    if (form->type != SB_TYPE_F32 || sb_has(form, SB_FLAG_SAT) || state->flow->facts[index].is_constant ||
        !sb_constant_source(state->flow, index, source, &bits))
        return false;
    float scale = sb_float_of_bits((uint32_t)bits);
    bool multiplies = form->op == SB_OP_MUL ? form->rounding <= SB_MOD_RN
                                            : form->op == SB_OP_DIV && sb_is_approximate(form) && source;
    return multiplies && !(bits & 0x7fffff) && scale >= 0.125F && scale <= 8 && scale != 1;
}

static void choose_scale(const matcher *state, uint32_t index)
{
    sb_pairing *scaling = &state->pairings[index];
    if (state->code[index].source_count != 2 || !state->flow->facts[index].is_live ||
        (scaling->is_fused && !scaling->is_needed))
        return;
    for (uint32_t i = 0; i < 2; i++) {
        if (!is_built_in_scale(state, index, !i))
            continue;
        sb_term term = term_of(state, index, i);
        sb_pairing *product = term.product == SB_NOWHERE ? NULL : &state->pairings[term.product];
        if (product && !term.negated && !product->sums && product->readers == 1 &&
            product->scaled_source == SB_NOWHERE && flushes_alike(state, (uint32_t)term.product, index)) {
            scaling->terms[i] = term;
            scaling->scaled_source = (int)i;
            product->is_fused = true;
            product->is_needed = false;
        }
    }
}

sb_pairing *sb_pair_products(sb_arena *scratch, const sb_flow *flow, const sb_decision *decisions,
                             const sb_instruction **uncertain)
{
    uint32_t count = flow->function->instructions.count;
    const matcher state = {flow,
                           flow->function->instructions.items,
                           decisions,
                           SB_NEW(scratch, sb_pairing, count),
                           sb_regions_of(scratch, flow),
                           sb_unrolled_loops(scratch, flow, SB_LIKELY_UNROLLED),
                           sb_unrolled_loops(scratch, flow, SB_PERHAPS_UNROLLED)};
    for (uint32_t i = 0; i < count; i++)
        state.pairings[i] =
            (sb_pairing){no_term, .terms = {no_term, no_term}, .fused_source = SB_NOWHERE, .scaled_source = SB_NOWHERE};
    SB_EACH (index, flow->order)
        if (flow->facts[*index].is_live)
            follow(&state, *index);
    SB_EACH (index, flow->order) {
        if (!flow->facts[*index].is_live)
            continue;
        find_rounded_uses(&state, *index);
        find_returned_products(&state, *index);
    }
    SB_EACH (index, flow->order)
        choose(&state, &state.pairings[*index], 1);
    SB_EACH (index, flow->order)
        choose(&state, &state.pairings[*index], UINT32_MAX);
    *uncertain = first_uncertain(scratch, &state);
    SB_EACH (index, flow->order)
        choose_scale(&state, *index);
    return state.pairings;
}
