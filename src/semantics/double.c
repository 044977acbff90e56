// Arithmetic in f64. Unlike the narrower formats, it passes an operand's NaN on, made quiet.
#include "semantics/formats.h"
#include "semantics/rules.h"

#include <fenv.h>
#include <math.h>

#define SOURCE(index) sb_double_of_bits(in[index])

static uint64_t nan_result(const sb_form *form, const uint64_t *in)
{
    // The sources whose NaN is taken, in order of preference.
    const char *order = "10";
    if (form->op == SB_OP_FMA || form->op == SB_OP_MAD)
        order = "120";
    else if (form->op == SB_OP_DIV)
        order = "01";
    else if (form->op == SB_OP_RCP || form->op == SB_OP_SQRT)
        order = "0";
    for (; *order; order++)
        if (isnan(SOURCE(*order - '0')))
            return in[*order - '0'] | SB_QUIET_DOUBLE;
    return SB_INVALID_DOUBLE;
}

static uint64_t finish(const sb_form *form, const uint64_t *in, double result)
{
    return isnan(result) ? nan_result(form, in) : sb_bits_of_double(result);
}

// In the host's present rounding mode.
static uint64_t compute(const sb_form *form, const uint64_t *in)
{
    switch (form->op) {
    case SB_OP_ADD: return finish(form, in, SOURCE(0) + SOURCE(1));
    case SB_OP_SUB: return finish(form, in, SOURCE(0) - SOURCE(1));
    case SB_OP_MUL: return finish(form, in, SOURCE(0) * SOURCE(1));
    case SB_OP_DIV: return finish(form, in, SOURCE(0) / SOURCE(1));
    case SB_OP_RCP: return finish(form, in, 1 / SOURCE(0));
    case SB_OP_SQRT: return finish(form, in, sqrt(SOURCE(0)));
    default: return finish(form, in, fma(SOURCE(0), SOURCE(1), SOURCE(2)));
    }
}

static uint64_t compute_directed(const sb_form *form, const uint64_t *in)
{
    // An opaque call stops the compiler from moving the arithmetic past the changes of rounding mode.
    sb_evaluator *volatile opaque = compute;
    fesetround(form->rounding == SB_MOD_RZ ? FE_TOWARDZERO : form->rounding == SB_MOD_RM ? FE_DOWNWARD : FE_UPWARD);
    uint64_t result = opaque(form, in);
    fesetround(FE_TONEAREST);
    return result;
}

// The math library's round() adds toward zero, so this one avoids the cost of changing the host's mode.
static uint64_t add_directed(const sb_form *form, const uint64_t *in)
{
    double a = SOURCE(0), b = form->op == SB_OP_SUB ? -SOURCE(1) : SOURCE(1), sum = a + b;
    if (sum == 0 || !isfinite(sum))
        return compute_directed(form, in);
    double error = fabs(a) >= fabs(b) ? b - (sum - a) : a - (sum - b); // exact
    bool rounds_up = form->rounding == SB_MOD_RP || (form->rounding == SB_MOD_RZ && sum < 0);
    if (error == 0 || (error > 0) != rounds_up)
        return sb_bits_of_double(sum);
    return rounds_up == (sum > 0) ? sb_bits_of_double(sum) + 1 : sb_bits_of_double(sum) - 1;
}

// The card does these with an addition, so a NaN keeps its sign.
static uint64_t change_sign(const sb_form *form, const uint64_t *in)
{
    if (isnan(SOURCE(0)))
        return in[0] | SB_QUIET_DOUBLE;
    return sb_bits_of_double(form->op == SB_OP_NEG ? -SOURCE(0) : fabs(SOURCE(0)));
}

const sb_rule sb_double_rules[] = {
    {OP(ADD) | OP(SUB) | OP(MUL) | OP(FMA) | OP(MAD) | OP(DIV) | OP(SQRT), compute, TYPE(F64), .roundings = NEAREST},
    {OP(RCP), compute, TYPE(F64), .roundings = NEAREST, .may = FLAG(FTZ)}, // which the card ignores
    {OP(ADD) | OP(SUB), add_directed, TYPE(F64), .roundings = ROUNDINGS},
    {OP(MUL) | OP(FMA) | OP(MAD) | OP(DIV) | OP(SQRT), compute_directed, TYPE(F64), .roundings = ROUNDINGS},
    {OP(RCP), compute_directed, TYPE(F64), .roundings = ROUNDINGS, .may = FLAG(FTZ)},
    {OP(NEG) | OP(ABS), change_sign, TYPE(F64)},
    {0},
};
