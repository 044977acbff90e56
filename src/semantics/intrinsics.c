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

// X(name, operation, what it takes, how `result` comes from x)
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

#define ROW(name, op, takes, call) {#name, SB_OP_##op, takes},
const sb_pair_operation sb_pair_operations[] = {PAIR_OPERATIONS(ROW){0}};
#undef ROW

static sb_dd call_pair(const sb_form *form, const uint64_t *in)
{
#define NUMBER(name, ...) PAIR_##name,
    enum { PAIR_OPERATIONS(NUMBER) };
#undef NUMBER
    double x[4];
    memcpy(x, in, sizeof x);
    sb_dd result = {0};
    switch (form->function) {
#define CASE(name, op, takes, call)                                                                                    \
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

const sb_rule sb_cure_rules[] = {
    {SB_OP_MATH, call_math, TYPE(F32) | TYPE(F64), .roundings = MOD(RN)},
    {SB_OP_PAIR, high_part, TYPE(F64)},
    {SB_OP_PAIR, low_part, TYPE(F64), .result = 1},
    {SB_OP_TOTAL, second_source, TYPE(F32) | TYPE(F64) | TYPE(U64), TYPE(U64)},
    {0},
};

size_t sb_total_size(bool is_compact)
{
    return is_compact ? sizeof(sb_compact) : sizeof(sb_accumulator);
}

double sb_total_value(const uint8_t *bytes, bool is_compact)
{
    return is_compact ? sb_compact_round((const sb_compact *)bytes)
                      : sb_accumulator_round((const sb_accumulator *)bytes);
}

void sb_total_add(uint8_t *bytes, bool is_compact, double term)
{
    if (!is_compact) {
        sb_accumulator_add((sb_accumulator *)bytes, term);
        return;
    }
    sb_compact total = *(sb_compact *)bytes;
    sb_compact_add(&total, term);
    if (!sb_compact_out_of_range(&total))
        *(sb_compact *)bytes = total;
}
