// Works out, in one pass over the kernel, the range of each register that is set once, from the thread's and block's
// indices and the launch's parameters by sums, products and quotients.
#include "checks/reach.h"

#include "base/bits.h"
#include "checks/flow.h"

#include <string.h>

// The indices that a value depends on: the thread's in bits 0 to 2, and the block's in bits 3 to 5.
enum { AXES = 3, THREAD_INDICES = 7, INDEX_SETS = 64, LARGEST_EDGE = 8 };

static const int64_t largest = INT64_C(1) << 40;

typedef struct range {
    int64_t low, high;
    int64_t stride; // the least step between threads
    uint8_t indices;
    bool is_known;
    bool has_parameter; // as a term of the sum; or anywhere, if it depends on no index
} range;

typedef struct analysis {
    const sb_launch *launch;
    const sb_function *kernel;
    range *ranges;
    uint8_t *definitions; // counted up to 2
    uint8_t read;         // the indices that the kernel reads
} analysis;

static range constant(int64_t value, bool has_parameter)
{
    return (range){value, value, 0, 0, value > -largest && value < largest, has_parameter};
}

static range special(analysis *state, sb_special which)
{
    const sb_dimensions *shapes[] = {&state->launch->block, &state->launch->grid};
    if (which > SB_SPECIAL_NCTAID_Z)
        return (range){0};
    unsigned axis = which % AXES, level = which >= SB_SPECIAL_CTAID_X;
    const uint32_t extents[AXES] = {shapes[level]->x, shapes[level]->y, shapes[level]->z};
    if (which / AXES % 2)
        return constant(extents[axis], false);
    uint8_t index = (uint8_t)(1U << (AXES * level + axis));
    state->read |= index;
    return (range){0, extents[axis] - 1, 1, index, true};
}

static range range_of(analysis *state, const sb_operand *operand)
{
    switch (operand->kind) {
    case SB_OPERAND_REGISTER: return state->ranges[operand->index];
    case SB_OPERAND_SPECIAL: return special(state, operand->index);
    case SB_OPERAND_IMMEDIATE:
        return constant(sb_sign_extend(operand->value, operand->type ? sb_type_bits(operand->type) : 64), false);
    default: return (range){0};
    }
}

static range parameter(const analysis *state, const sb_instruction *load, uint32_t part)
{
    const sb_function *kernel = state->kernel;
    unsigned bits = sb_type_bits(load->form.type);
    for (uint32_t i = 0; load->sources->kind == SB_OPERAND_VARIABLE && i < kernel->parameters.count; i++) {
        const sb_variable *variable = kernel->parameters.items[i].variable;
        uint64_t offset = load->sources->value + part * bits / 8, value = 0;
        if (variable != load->sources->variable || offset >= variable->size || bits / 8 > variable->size - offset)
            continue;
        memcpy(&value, (const char *)state->launch->parameters + sb_parameter_offset(kernel, i) + offset, bits / 8);
        return constant(bits < 32 ? (int64_t)value : sb_sign_extend(value, bits), true);
    }
    return (range){0};
}

static range checked(range value)
{
    value.is_known &= value.low > -largest && value.high < largest && value.stride < largest;
    return value.is_known ? value : (range){0};
}

static range sum(range a, range b)
{
    int64_t stride = !a.indices || (b.indices && b.stride < a.stride) ? b.stride : a.stride;
    return checked((range){a.low + b.low, a.high + b.high, stride, a.indices | b.indices, a.is_known && b.is_known,
                           a.has_parameter || b.has_parameter});
}

static range product(range a, range b)
{
    range varying = a.indices ? a : b, factor = a.indices ? b : a;
    double size = ((double)varying.high - (double)varying.low + (double)varying.stride + 1) * (double)factor.low;
    if (!a.is_known || !b.is_known || factor.indices || factor.low < 0 || varying.low < -LARGEST_EDGE ||
        size + (double)varying.high * (double)factor.low > (double)largest)
        return (range){0};
    return checked((range){varying.low * factor.low, varying.high * factor.low, varying.stride * factor.low,
                           varying.indices, true, varying.has_parameter || (!varying.indices && factor.has_parameter)});
}

static range quotient(range a, range b)
{
    if (!a.is_known || !b.is_known || b.indices || b.low <= 0 || a.low < 0)
        return (range){0};
    return (range){a.low / b.low, a.high / b.low, (a.stride + b.low - 1) / b.low, a.indices, true, a.has_parameter};
}

static range power_of_two(range exponent)
{
    bool fits = exponent.is_known && !exponent.indices && exponent.low >= 0 && exponent.low < 32;
    return fits ? constant(INT64_C(1) << exponent.low, false) : (range){0};
}

static range evaluate(analysis *state, const sb_instruction *instruction, uint32_t part)
{
    const sb_form *form = &instruction->form;
    range in[3] = {0};
    for (uint32_t i = 0; i < instruction->source_count && i < SB_COUNT(in); i++)
        in[i] = range_of(state, &instruction->sources[i]);
    if (!sb_is_integral(form->type) || !sb_is_integral(form->source_type) || form->mode == SB_MOD_HI)
        return (range){0};
    switch (form->op) {
    case SB_OP_LD: return form->space == SB_MOD_PARAM ? parameter(state, instruction, part) : (range){0};
    case SB_OP_MOV: return form->vector ? (range){0} : in[0];
    case SB_OP_CVT: return sb_type_bits(form->type) >= 32 ? in[0] : (range){0};
    case SB_OP_ADD: return sum(in[0], in[1]);
    case SB_OP_SUB:
        return in[1].is_known && !in[1].indices ? sum(in[0], constant(-in[1].low, in[1].has_parameter)) : (range){0};
    case SB_OP_MUL: return product(in[0], in[1]);
    case SB_OP_MAD: return sum(product(in[0], in[1]), in[2]);
    case SB_OP_SHL: return product(in[0], power_of_two(in[1]));
    case SB_OP_SHR: return quotient(in[0], power_of_two(in[1]));
    case SB_OP_DIV: return quotient(in[0], in[1]);
    default: return (range){0};
    }
}

static void find_ranges(analysis *state)
{
    SB_EACH (instruction, state->kernel->instructions)
        for (uint32_t i = 0; i < instruction->result_count; i++) {
            const sb_operand *result = &instruction->results[i];
            if (result->kind == SB_OPERAND_REGISTER && state->definitions[result->index] < 2)
                state->definitions[result->index] += instruction->guard.kind ? 2 : 1;
        }
    SB_EACH (instruction, state->kernel->instructions)
        for (uint32_t i = 0; i < instruction->result_count; i++) {
            const sb_operand *result = &instruction->results[i];
            range value = evaluate(state, instruction, i);
            if (result->kind == SB_OPERAND_REGISTER && state->definitions[result->index] == 1)
                state->ranges[result->index] = value;
        }
}

// Whether the kernel tests something that starts from these indices and then changes, as a stride loop does.
static bool is_carried(analysis *state, sb_arena *arena, uint8_t indices)
{
    uint32_t count = state->kernel->registers.count;
    bool *marked = SB_NEW(arena, bool, count);
    for (uint32_t i = 0; i < count; i++)
        marked[i] = state->ranges[i].indices & indices;
    sb_flow_spread(state->kernel, marked);
    for (uint32_t i = 0; i < count; i++)
        marked[i] &= state->definitions[i] > 1 && sb_is_integral(state->kernel->registers.items[i].type) &&
                     state->kernel->registers.items[i].type != SB_TYPE_PRED;
    sb_flow_spread(state->kernel, marked);
    SB_EACH (instruction, state->kernel->instructions)
        if (instruction->form.op == SB_OP_SETP && sb_is_integral(instruction->form.type) &&
            (sb_flow_marked(marked, &instruction->sources[0]) || sb_flow_marked(marked, &instruction->sources[1])))
            return true;
    return false;
}

// An ordered comparison of an index with a constant, as "index < bound" or its opposite.
static bool read_test(analysis *state, const sb_instruction *test, range *index, range *bound)
{
    sb_modifier compare = test->form.compare;
    if (test->form.op != SB_OP_SETP || !sb_is_integral(test->form.type) || compare == SB_MOD_EQ || compare == SB_MOD_NE)
        return false;
    range left = range_of(state, &test->sources[0]), right = range_of(state, &test->sources[1]);
    *index = left.indices ? left : right;
    *bound = left.indices ? right : left;
    bool splits_below_right =
        compare == SB_MOD_LT || compare == SB_MOD_GE || compare == SB_MOD_BELOW || compare == SB_MOD_ABOVE_OR_SAME;
    bound->low += splits_below_right != (left.indices != 0);
    return index->is_known && bound->is_known && index->indices && !bound->indices;
}

// Tests of the thread's or the block's index alone usually share out work within a block, or between blocks.
static bool is_whole_index(const analysis *state, uint8_t indices, const range *bound)
{
    uint8_t threads = indices & THREAD_INDICES, blocks = indices >> AXES;
    if (threads && blocks)
        return (threads & ~blocks) == 0;
    return bound->has_parameter && !(state->read & (threads << AXES));
}

bool sb_find_shortage(sb_arena *arena, const sb_launch *launch, sb_shortage *shortage)
{
    const sb_function *kernel = launch->program->kernel;
    analysis state = {launch, kernel, SB_NEW(arena, range, kernel->registers.count + 1),
                      SB_NEW(arena, uint8_t, kernel->registers.count + 1)};
    find_ranges(&state);
    sb_shortage found[INDEX_SETS] = {0};
    bool is_reached[INDEX_SETS] = {0};
    SB_EACH (test, kernel->instructions) {
        range index, bound;
        // Small literals mark an edge, as in i > 0, and not an end.
        if (!read_test(&state, test, &index, &bound) || (bound.low <= LARGEST_EDGE && !bound.has_parameter))
            continue;
        int64_t reached = index.high + index.stride;
        if (reached >= bound.low || reached <= 0)
            is_reached[index.indices] = true;
        else if (is_whole_index(&state, index.indices, &bound) && bound.low < INT32_MAX &&
                 !found[index.indices].bound && sb_flow_uses(arena, kernel, test) & SB_USE_BRANCH)
            found[index.indices] =
                (sb_shortage){(unsigned)__builtin_ctz((index.indices | index.indices >> AXES) & THREAD_INDICES),
                              (uint64_t)reached, (uint64_t)bound.low, index.has_parameter,
                              test->location ? sb_location_for_user(test->location) : (sb_place){0}};
    }
    for (unsigned indices = 1; indices < INDEX_SETS; indices++)
        if (found[indices].bound && !is_reached[indices] && !is_carried(&state, arena, (uint8_t)indices)) {
            *shortage = found[indices];
            return true;
        }
    return false;
}
