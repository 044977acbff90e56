// What an atom or red leaves in memory. in[0] is what was there.
#include "semantics/formats.h"
#include "semantics/operands.h"
#include "semantics/rules.h"

#include <math.h>

static uint64_t update_integer(const sb_form *form, const uint64_t *in)
{
    uint64_t old = in[0], operand = in[1];
    switch (form->operation) {
    case SB_MOD_AND: return old & operand;
    case SB_MOD_OR: return old | operand;
    case SB_MOD_XOR: return old ^ operand;
    case SB_MOD_ADD: return old + operand;
    case SB_MOD_INC: return old >= operand ? 0 : old + 1;
    case SB_MOD_DEC: return old == 0 || old > operand ? operand : old - 1;
    case SB_MOD_MIN: return sb_integer_of(old, form->type) < sb_integer_of(operand, form->type) ? old : operand;
    case SB_MOD_MAX: return sb_integer_of(old, form->type) > sb_integer_of(operand, form->type) ? old : operand;
    case SB_MOD_CAS: return old == operand ? in[2] : old;
    default: return operand;
    }
}

// Global memory's own adder flushes subnormals. In shared memory the addition is an ordinary one.
static uint64_t add_float(const sb_form *form, const uint64_t *in)
{
    bool flush = form->space != SB_MOD_SHARED;
    float sum = sb_float_of_bits((uint32_t)(flush ? sb_flush(in[0], SB_TYPE_F32) : in[0])) +
                sb_float_of_bits((uint32_t)(flush ? sb_flush(in[1], SB_TYPE_F32) : in[1]));
    if (isnan(sum))
        return sb_canonical_nan(SB_TYPE_F32);
    return flush ? sb_flush(sb_bits_of_float(sum), SB_TYPE_F32) : sb_bits_of_float(sum);
}

// Global memory's adder passes a NaN on untouched, the operand's by preference.
static uint64_t add_double(const sb_form *form, const uint64_t *in)
{
    double sum = sb_double_of_bits(in[0]) + sb_double_of_bits(in[1]);
    if (!isnan(sum))
        return sb_bits_of_double(sum);
    bool shared = form->space == SB_MOD_SHARED;
    uint64_t nan = sb_is_nan(in[!shared], SB_TYPE_F64) ? in[!shared] : in[shared];
    if (!sb_is_nan(nan, SB_TYPE_F64))
        return SB_INVALID_DOUBLE;
    return shared ? nan | SB_QUIET_DOUBLE : nan;
}

// A double has over twice a half's digits, so rounding the sum twice is harmless.
static uint64_t update_half(const sb_form *form, const uint64_t *in)
{
    double old = sb_widen_from(in[0], form->type), operand = sb_widen_from(in[1], form->type), result = old + operand;
    if (form->operation != SB_MOD_ADD) {
        bool old_is_less = old < operand || (old == operand && signbit(old));
        result = isnan(operand) || (!isnan(old) && old_is_less == (form->operation == SB_MOD_MIN)) ? old : operand;
    }
    return sb_narrow_to(result, form->type, SB_MOD_RN, false);
}

static uint64_t update_half_pair(const sb_form *form, const uint64_t *in)
{
    return sb_both_elements(update_half, form, in, 2);
}

#define ARITHMETIC (MOD(ADD) | MOD(MIN) | MOD(MAX))

const sb_rule sb_atomic_rules[] = {
    {OP(ATOM), update_integer, WORDS, .operations = MOD(AND) | MOD(OR) | MOD(XOR) | MOD(CAS) | MOD(EXCH)},
    {OP(ATOM), update_integer, INTEGERS_32 | INTEGERS_64, .operations = ARITHMETIC},
    {OP(ATOM), update_integer, TYPE(U32), .operations = MOD(INC) | MOD(DEC)},
    {OP(ATOM), add_float, TYPE(F32), .operations = MOD(ADD)},
    {OP(ATOM), add_double, TYPE(F64), .operations = MOD(ADD)},
    {OP(ATOM), update_half, HALVES, .operations = ARITHMETIC, .must = FLAG(NOFTZ)},
    {OP(ATOM), update_half_pair, HALF_PAIRS, .operations = ARITHMETIC, .must = FLAG(NOFTZ)},
    {0},
};
