#include "frontend/languages/idioms.h"

#include "ptx/dataflow.h"

#include <string.h>

typedef struct search {
    sb_arena *arena, scratch;
    sb_function *function;
} search;

// The division whose floor, perhaps negated, is a factor of `product`.
static const sb_instruction *floored_division(const sb_flow *flow, const sb_instruction *product, uint32_t factor)
{
    const sb_instruction *negation = sb_defined_by(flow, product, factor, SB_OP_NEG);
    const sb_instruction *rounding = sb_defined_by(flow, negation ?: product, negation ? 0 : factor, SB_OP_CVT);
    return rounding && rounding->form.rounding == SB_MOD_RMI ? sb_defined_by(flow, rounding, 0, SB_OP_DIV) : NULL;
}

static void mark_remainder(const search *state, const sb_flow *flow, const sb_instruction *difference)
{
    sb_instruction *code = state->function->instructions.items;
    bool is_fused = difference->form.op == SB_OP_FMA;
    const sb_instruction *product = is_fused ? difference : sb_defined_by(flow, difference, 1, SB_OP_MUL);
    const sb_instruction *magnitude = sb_defined_by(flow, difference, is_fused ? 2 : 0, SB_OP_ABS);
    for (uint32_t i = 0; magnitude && i < 2; i++) {
        const sb_instruction *division = floored_division(flow, product, i);
        if (sb_defined_by(flow, division, 0, SB_OP_ABS) != magnitude)
            continue;
        sb_idiom *idiom = SB_NEW(state->arena, sb_idiom, 1);
        idiom->remainder_of = division->sources;
        code[difference - code].idiom = idiom;
    }
}

// The sequence ends with a neg, which gives the remainder the dividend's sign.
static void find_remainders(void *context)
{
    search *state = context;
    sb_flow flow = sb_flow_of(&state->scratch, state->function, NULL);
    SB_EACH (last, state->function->instructions) {
        if (last->form.op != SB_OP_NEG)
            continue;
        const sb_instruction *difference =
            sb_defined_by(&flow, last, 0, SB_OP_SUB) ?: sb_defined_by(&flow, last, 0, SB_OP_FMA);
        if (difference)
            mark_remainder(state, &flow, difference);
    }
}

void sb_mark_remainders(sb_arena *arena, sb_function *function)
{
    search state = {arena, .function = function};
    bool has_floor = false;
    SB_EACH (instruction, function->instructions)
        has_floor |= instruction->form.rounding == SB_MOD_RMI;
    if (has_floor)
        sb_with_arena(&state.scratch, find_remainders, &state);
}

// A 128-bit shift by n is made of 64-bit shifts by n, 64 - n and n - 64.
enum { COMPLEMENT = 1, EXCESS = 2 };

static bool is_variable_shift(const sb_instruction *instruction)
{
    return (instruction->form.op == SB_OP_SHL || instruction->form.op == SB_OP_SHR) &&
           instruction->results[0].kind == SB_OPERAND_REGISTER && instruction->sources[1].kind == SB_OPERAND_REGISTER;
}

static bool is_wide_shift(const sb_instruction *instruction)
{
    return is_variable_shift(instruction) && sb_type_bits(instruction->form.type) == 64;
}

static bool is_number(const sb_flow *flow, const sb_instruction *user, uint32_t source, int32_t number)
{
    const sb_instruction *move = sb_defined_by(flow, user, source, SB_OP_MOV);
    const sb_operand *operand = move ? move->sources : &user->sources[source];
    return operand->kind == SB_OPERAND_IMMEDIATE && (int32_t)operand->value == number;
}

// Returns COMPLEMENT or EXCESS for a shift by 64 - n or n - 64, and 0 for one by n. Sets `n` to that register.
static unsigned kind_of_count(const sb_flow *flow, const sb_instruction *shift, uint32_t *n)
{
    const sb_instruction *sub = sb_defined_by(flow, shift, 1, SB_OP_SUB),
                         *add = sb_defined_by(flow, shift, 1, SB_OP_ADD);
    bool is_complement = sub && is_number(flow, sub, 0, 64) && sub->sources[1].kind == SB_OPERAND_REGISTER;
    bool is_excess = add && is_number(flow, add, 1, -64) && add->sources[0].kind == SB_OPERAND_REGISTER;
    *n = (is_complement ? sub->sources[1] : is_excess ? add->sources[0] : shift->sources[1]).index;
    return is_complement ? COMPLEMENT : is_excess ? EXCESS : 0;
}

static const sb_idiom clamping = {.must_clamp = true};

static void find_128_bit_shifts(void *context)
{
    search *state = context;
    sb_flow flow = sb_flow_of(&state->scratch, state->function, NULL);
    uint32_t *kinds = SB_NEW(&state->scratch, uint32_t, state->function->registers.count), n;
    SB_EACH (shift, state->function->instructions) {
        unsigned kind = is_wide_shift(shift) ? kind_of_count(&flow, shift, &n) : 0;
        if (kind)
            kinds[n] |= kind;
    }
    SB_EACH (shift, state->function->instructions) {
        if (!is_wide_shift(shift))
            continue;
        kind_of_count(&flow, shift, &n);
        if (kinds[n] == (COMPLEMENT | EXCESS) || kinds[shift->sources[1].index] == (COMPLEMENT | EXCESS))
            shift->idiom = &clamping;
    }
}

// The compiler gives the two halves of a rotation these names.
static bool is_half_of_rotation(const sb_function *function, const sb_instruction *shift)
{
    const char *name = function->registers.items[shift->results[0].index].name;
    return name && (strcmp(name, "%lhs") == 0 || strcmp(name, "%rhs") == 0);
}

static bool is_in_toolkit(const sb_instruction *instruction)
{
    return instruction->location && !sb_location_for_user(&(sb_location){instruction->location->place}).file;
}

void sb_mark_clamping_shifts(sb_arena *arena, sb_function *function)
{
    search state = {arena, .function = function};
    bool has_wide_shift = false;
    SB_EACH (instruction, function->instructions) {
        has_wide_shift |= is_wide_shift(instruction);
        if (is_variable_shift(instruction) &&
            (is_half_of_rotation(function, instruction) || is_in_toolkit(instruction)))
            instruction->idiom = &clamping;
    }
    if (has_wide_shift)
        sb_with_arena(&state.scratch, find_128_bit_shifts, &state);
}
