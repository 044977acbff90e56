// Comparisons, tests of a number's class, and the floating-point minimum and maximum.
#include "semantics/formats.h"
#include "semantics/operands.h"
#include "semantics/rules.h"

#include <math.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

// The outcomes for which each comparison is true.
static const uint8_t accepted[SB_MOD_COUNT] = {
    [SB_MOD_EQ] = EQUAL,
    [SB_MOD_NE] = LESS | GREATER,
    [SB_MOD_LT] = LESS,
    [SB_MOD_LE] = LESS | EQUAL,
    [SB_MOD_GT] = GREATER,
    [SB_MOD_GE] = GREATER | EQUAL,
    [SB_MOD_BELOW] = LESS,
    [SB_MOD_BELOW_OR_SAME] = LESS | EQUAL,
    [SB_MOD_ABOVE] = GREATER,
    [SB_MOD_ABOVE_OR_SAME] = GREATER | EQUAL,
    [SB_MOD_EQU] = UNORDERED | EQUAL,
    [SB_MOD_NEU] = UNORDERED | LESS | GREATER,
    [SB_MOD_LTU] = UNORDERED | LESS,
    [SB_MOD_LEU] = UNORDERED | LESS | EQUAL,
    [SB_MOD_GTU] = UNORDERED | GREATER,
    [SB_MOD_GEU] = UNORDERED | GREATER | EQUAL,
    [SB_MOD_NUM] = LESS | EQUAL | GREATER,
    [SB_MOD_NAN] = UNORDERED,
};

static bool compare(const sb_form *form, sb_type type, uint64_t a, uint64_t b)
{
    if (sb_kind_of(type) == SB_KIND_FLOAT) {
        double x = sb_read_float(form, a, type), y = sb_read_float(form, b, type);
        return accepted[form->compare] & (x < y ? LESS : x > y ? GREATER : x == y ? EQUAL : UNORDERED);
    }
    sb_wide_integer x = sb_integer_of(a, type), y = sb_integer_of(b, type);
    return accepted[form->compare] & (x < y ? LESS : x > y ? GREATER : EQUAL);
}

static bool combine(const sb_form *form, bool truth, const uint64_t *in)
{
    switch (form->operation) {
    case SB_MOD_AND: return truth & in[2];
    case SB_MOD_OR: return truth | in[2];
    case SB_MOD_XOR: return truth ^ in[2];
    default: return truth;
    }
}

static bool test_element(const sb_form *form, sb_type pair, const uint64_t *in, unsigned index)
{
    uint16_t a = (uint16_t)(in[0] >> (16 * index)), b = (uint16_t)(in[1] >> (16 * index));
    return combine(form, compare(form, sb_element_of(pair), a, b), in);
}

static uint64_t predicate(const sb_form *form, const uint64_t *in)
{
    return combine(form, compare(form, form->type, in[0], in[1]), in);
}

static uint64_t opposite_predicate(const sb_form *form, const uint64_t *in)
{
    return combine(form, !compare(form, form->type, in[0], in[1]), in);
}

static uint64_t low_predicate(const sb_form *form, const uint64_t *in)
{
    return test_element(form, form->type, in, 0);
}

static uint64_t high_predicate(const sb_form *form, const uint64_t *in)
{
    return test_element(form, form->type, in, 1);
}

static uint64_t true_value(sb_type type)
{
    return sb_kind_of(type) == SB_KIND_FLOAT ? sb_narrow_to(1, type, SB_MOD_RN, false) : UINT64_MAX;
}

static uint64_t set(const sb_form *form, const uint64_t *in)
{
    return combine(form, compare(form, form->source_type, in[0], in[1]), in) ? true_value(form->type) : 0;
}

static uint64_t set_pair(const sb_form *form, const uint64_t *in)
{
    uint64_t truth = (uint16_t)true_value(sb_element_of(form->type));
    return (test_element(form, form->source_type, in, 0) ? truth : 0) |
           (test_element(form, form->source_type, in, 1) ? truth << 16 : 0);
}

static uint64_t test_class(const sb_form *form, const uint64_t *in)
{
    double value = sb_widen_from(in[0], form->type);
    bool subnormal = sb_flush(in[0], form->type) != in[0];
    switch (form->mode) {
    case SB_MOD_FINITE: return isfinite(value) != 0;
    case SB_MOD_INFINITE: return isinf(value) != 0;
    case SB_MOD_NUMBER: return !isnan(value);
    case SB_MOD_NOTANUMBER: return isnan(value) != 0;
    case SB_MOD_NORMAL: return isfinite(value) && !subnormal; // PTX counts zero as normal
    default: return subnormal;
    }
}

// An integer that orders as the number does, with -0 below +0.
static int64_t rank(uint64_t bits, uint64_t sign)
{
    return bits & sign ? ~(int64_t)(bits ^ sign) : (int64_t)bits;
}

static uint64_t extreme(const sb_form *form, const uint64_t *in)
{
    sb_type type = form->type;
    uint64_t sign = sb_format_of(type).sign, a = in[0], b = in[1];
    bool a_is_nan = sb_is_nan(a, type), b_is_nan = sb_is_nan(b, type);
    if (sb_has(form, SB_FLAG_PROPAGATE_NAN) ? a_is_nan || b_is_nan : a_is_nan && b_is_nan)
        return type == SB_TYPE_F64 ? b | SB_QUIET_DOUBLE : sb_canonical_nan(type);
    if (sb_has(form, SB_FLAG_ABS)) {
        a &= ~sign;
        b &= ~sign;
    }
    bool takes_a = b_is_nan || (!a_is_nan && (rank(a, sign) < rank(b, sign)) == (form->op == SB_OP_MIN));
    uint64_t chosen = takes_a ? a : b;
    if (sb_has(form, SB_FLAG_XORSIGN))
        chosen |= (in[0] ^ in[1]) & sign;
    return sb_has(form, SB_FLAG_FTZ) ? sb_flush(chosen, type) : chosen;
}

static uint64_t extreme_pair(const sb_form *form, const uint64_t *in)
{
    return sb_both_elements(extreme, form, in, 2);
}

static uint64_t extreme_of_three(const sb_form *form, const uint64_t *in)
{
    return extreme(form, (const uint64_t[SB_MOST_SOURCES]){extreme(form, in), in[2]});
}

#define ORDERED (MOD(EQ) | MOD(NE) | MOD(LT) | MOD(LE) | MOD(GT) | MOD(GE))
#define WITHOUT_SIGN (MOD(BELOW) | MOD(BELOW_OR_SAME) | MOD(ABOVE) | MOD(ABOVE_OR_SAME))
#define WITH_NAN (MOD(EQU) | MOD(NEU) | MOD(LTU) | MOD(LEU) | MOD(GTU) | MOD(GEU) | MOD(NUM) | MOD(NAN))
#define COMBINED .operations = (MOD(NONE) | MOD(AND) | MOD(OR) | MOD(XOR))
#define OF_SIGNED .compares = ORDERED, COMBINED
#define OF_UNSIGNED .compares = (ORDERED | WITHOUT_SIGN), COMBINED
#define OF_FLOATS .compares = (ORDERED | WITH_NAN), COMBINED, .may = FLAG(FTZ)
#define TRUTHS (TYPE(U16) | TYPE(S16) | INTEGERS_32 | HALVES | TYPE(F32))
#define EXTREME_FLAGS (FLAG(FTZ) | FLAG(PROPAGATE_NAN) | FLAG(ABS))

const sb_rule sb_compare_rules[] = {
    {OP(SETP), predicate, SIGNED, OF_SIGNED},
    {OP(SETP), predicate, UNSIGNED | WORDS, OF_UNSIGNED},
    {OP(SETP), predicate, FLOATS, OF_FLOATS},
    {OP(SETP), opposite_predicate, SIGNED, OF_SIGNED, .result = 1},
    {OP(SETP), opposite_predicate, UNSIGNED | WORDS, OF_UNSIGNED, .result = 1},
    {OP(SETP), opposite_predicate, FLOATS, OF_FLOATS, .result = 1},
    {OP(SETP), low_predicate, HALF_PAIRS, OF_FLOATS},
    {OP(SETP), high_predicate, HALF_PAIRS, OF_FLOATS, .result = 1},
    {OP(SET), set, TRUTHS, SIGNED, OF_SIGNED},
    {OP(SET), set, TRUTHS, UNSIGNED | WORDS, OF_UNSIGNED},
    {OP(SET), set, TRUTHS, FLOATS, OF_FLOATS},
    {OP(SET), set_pair, INTEGERS_32 | HALF_PAIRS, HALF_PAIRS, OF_FLOATS},
    {OP(TESTP), test_class, TYPE(F32) | TYPE(F64),
     .modes = MOD(FINITE) | MOD(INFINITE) | MOD(NUMBER) | MOD(NOTANUMBER) | MOD(NORMAL) | MOD(SUBNORMAL)},
    {OP(MIN) | OP(MAX), extreme, FLOATS, .may = EXTREME_FLAGS | FLAG(XORSIGN), .sources = 2},
    {OP(MIN) | OP(MAX), extreme_pair, HALF_PAIRS, .may = EXTREME_FLAGS | FLAG(XORSIGN), .sources = 2},
    {OP(MIN) | OP(MAX), extreme_of_three, TYPE(F32), .may = EXTREME_FLAGS, .sources = 3},
    {0},
};
