#include "semantics/intrinsics.h"

#include "semantics/rules.h"

#include <samebits/flat.h>
#include <samebits/math.h>
#include <string.h>

bool sb_is_correctly_rounded(sb_math_function function)
{
#define HAS(name, arity) || function == SB_MATH_##name
    return false SB_MATH_FUNCTIONS(HAS);
#undef HAS
}

#define CALL_1(function, real) function(real(in[0]))
#define CALL_2(function, real) function(real(in[0]), real(in[1]))

static uint64_t call_math(const sb_form *form, const uint64_t *in)
{
    switch (form->function) {
#define CASE(name, arity)                                                                                              \
    case SB_MATH_##name:                                                                                               \
        return form->type == SB_TYPE_F64 ? sb_to_bits(CALL_##arity(sb_##name, sb_from_bits))                           \
                                         : sb_to_bitsf(CALL_##arity(sb_##name##f, sb_from_bitsf));
        SB_MATH_FUNCTIONS(CASE)
#undef CASE
    default: __builtin_unreachable();
    }
}

// X(name, operation, operands, how `result` comes from x)
#define OPERATOR(X, name, op)                                                                                          \
    X(dd_##name, op, "PP", sb_flat_dd_##name(&result, x[0], x[1], x[2], x[3]))                                         \
    X(dd_##name##_double, op, "PD", sb_flat_dd_##name##_double(&result, x[0], x[1], x[2]))                             \
    X(double_##name##_dd, op, "DP", sb_flat_double_##name##_dd(&result, x[0], x[2], x[3]))
#define PAIR_OPERATIONS(X)                                                                                             \
    OPERATOR(X, add, ADD)                                                                                              \
    OPERATOR(X, sub, SUB)                                                                                              \
    OPERATOR(X, mul, MUL)                                                                                              \
    OPERATOR(X, div, DIV)                                                                                              \
    X(dd_sqrt, SQRT, "P", sb_flat_dd_sqrt(&result, x[0], x[1]))                                                        \
    X(two_sum, ADD, "DD", result = sb_two_sum(x[0], x[2]))                                                             \
    X(fast_two_sum, ADD, "DD", result = sb_fast_two_sum(x[0], x[2]))                                                   \
    X(two_product, MUL, "DD", result = sb_two_product(x[0], x[2]))

#define PAIR(name, op, operands, call) {#name, operands, 'P', SB_OP_##op, SB_TYPE_NONE, #name},
#define UPDATE(prefix, type, name, operands, op) {prefix name, operands, 0, SB_OP_##op, type, "add to the total"},
#define ROUND(prefix, type, name, operands, result) {prefix name, operands, result, SB_OP_CVT, type, "round the total"},
#define UPDATES(prefix, type)                                                                                          \
    UPDATE(prefix, type, "add", "AD", ADD)                                                                             \
    UPDATE(prefix, type, "addf", "AF", ADD)                                                                            \
    UPDATE(prefix, type, "add_product", "ADD", FMA)                                                                    \
    UPDATE(prefix, type, "merge", "AA", ADD)                                                                           \
    UPDATE(prefix, type, "merge_compact", "AA", ADD)
#define ACCUMULATOR(prefix, type)                                                                                      \
    UPDATES(prefix, type)                                                                                              \
    UPDATES(prefix "atomic_", type)                                                                                    \
    ROUND(prefix, type, "round", "A", 'D')                                                                             \
    ROUND(prefix, type, "roundf", "A", 'F')                                                                            \
    ROUND(prefix, type, "gave", "AD", 'D')                                                                             \
    ROUND(prefix, type, "gavef", "AF", 'F')

// clang-format off
const sb_intrinsic sb_intrinsics[] = {
    PAIR_OPERATIONS(PAIR) // these come first, since call_pair numbers them from 0
    ACCUMULATOR("accumulator_", SB_TYPE_ACCUMULATOR)
    ACCUMULATOR("compact_", SB_TYPE_COMPACT)
    {0},
};
// clang-format on

static sb_dd call_pair(const sb_form *form, const uint64_t *in)
{
#define NUMBER(name, ...) PAIR_##name,
    enum { PAIR_OPERATIONS(NUMBER) };
#undef NUMBER
    double x[4];
    memcpy(x, in, sizeof x);
    sb_dd result = {0};
    switch (form->function) {
#define CASE(name, op, operands, call)                                                                                 \
    case PAIR_##name: call; break;
        PAIR_OPERATIONS(CASE)
#undef CASE
    default: break;
    }
    return result;
}

static uint64_t high_part(const sb_form *form, const uint64_t *in)
{
    return sb_to_bits(call_pair(form, in).hi);
}

static uint64_t low_part(const sb_form *form, const uint64_t *in)
{
    return sb_to_bits(call_pair(form, in).lo);
}

static uint64_t second_source(const sb_form *form, const uint64_t *in)
{
    (void)form;
    return in[1];
}

const sb_rule sb_intrinsic_rules[] = {
    {OP(MATH), call_math, TYPE(F32) | TYPE(F64), .roundings = MOD(RN)},
    {OP(PAIR), high_part, TYPE(F64)},
    {OP(PAIR), low_part, TYPE(F64), .result = 1},
    {OP(TOTAL), second_source, TYPE(F32) | TYPE(F64) | TYPE(U64), TYPE(U64)},
    {0},
};

size_t sb_composite_size(sb_type type)
{
    return type == SB_TYPE_COMPACT ? sizeof(sb_compact) : sizeof(sb_accumulator);
}

double sb_composite_value(const uint8_t *bytes, sb_type type)
{
    return type == SB_TYPE_COMPACT ? sb_compact_round((const sb_compact *)bytes)
                                   : sb_accumulator_round((const sb_accumulator *)bytes);
}

void sb_composite_add(uint8_t *bytes, sb_type type, double term)
{
    if (type == SB_TYPE_ACCUMULATOR) {
        sb_accumulator_add((sb_accumulator *)bytes, term);
        return;
    }
    sb_compact total = *(sb_compact *)bytes;
    sb_compact_add(&total, term);
    if (!sb_compact_out_of_range(&total))
        *(sb_compact *)bytes = total;
}
