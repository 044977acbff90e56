#include "analysis/values/compute.h"

#include "analysis/values/double_double.h"

#include <float.h>
#include <mpfr.h>

struct sb_wide_number {
    int kind;
    mpfr_exp_t exponent;
    mp_limb_t limbs[];
};

// The relative error of the host's long double functions, with room to spare.
static const double long_double_error = 0x1p-60;

static long double rsqrtl(long double x)
{
    return 1 / sqrtl(x);
}

#define ARGUMENTS_1(x) (x)[0]
#define ARGUMENTS_2(x) (x)[0], (x)[1]
#define ARGUMENTS_3(x) (x)[0], (x)[1], (x)[2]

static long double call_long_double(sb_math_function function, const long double *x)
{
    switch (function) {
#define SB_MATH(name, arity, wide)                                                                                     \
    case SB_MATH_##name:                                                                                               \
        return name##l(ARGUMENTS_##arity(x));
#include "semantics/math.def"
#undef SB_MATH
    default: return NAN;
    }
}

static int sb_mpfr_lgamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    int sign;
    return mpfr_lgamma(result, &sign, x, rounding);
}

// Returns whether the result was rounded.
static bool call_wide(sb_operation operation, mpfr_ptr result, mpfr_t *x)
{
    switch (operation.op) {
    case SB_OP_ADD: return mpfr_add(result, x[0], x[1], MPFR_RNDN);
    case SB_OP_SUB: return mpfr_sub(result, x[0], x[1], MPFR_RNDN);
    case SB_OP_MUL: return mpfr_mul(result, x[0], x[1], MPFR_RNDN);
    case SB_OP_FMA: return mpfr_fma(result, x[0], x[1], x[2], MPFR_RNDN);
    case SB_OP_DIV: return mpfr_div(result, x[0], x[1], MPFR_RNDN);
    case SB_OP_SQRT: return mpfr_sqrt(result, x[0], MPFR_RNDN);
    default: break;
    }
    switch (operation.function) {
#define SB_MATH(name, arity, wide)                                                                                     \
    case SB_MATH_##name:                                                                                               \
        return (wide)(result, ARGUMENTS_##arity(x), MPFR_RNDN);
#include "semantics/math.def"
#undef SB_MATH
    default: return false;
    }
}

size_t sb_wide_size(int bits)
{
    return sizeof(sb_wide_number) + mpfr_custom_get_size(bits);
}

enum { PAIR_BITS = 2 * GMP_NUMB_BITS };
typedef mp_limb_t pair_limbs[2];

// Converts a number for MPFR. One with no wide part is a double, or a 64-bit integer.
static void view(mpfr_ptr out, pair_limbs limbs, const sb_number *number, int bits)
{
    const sb_wide_number *wide = number->wide;
    if (wide) {
        (mpfr_custom_init_set)(out, wide->kind, wide->exponent, bits, (void *)wide->limbs);
        if (number->negates_wide)
            mpfr_neg(out, out, MPFR_RNDN);
        return;
    }
    (mpfr_custom_init_set)(out, MPFR_ZERO_KIND, 0, number->low != 0 ? PAIR_BITS : DBL_MANT_DIG, limbs);
    mpfr_set_d(out, number->high, MPFR_RNDN);
    if (number->low != 0)
        mpfr_add_d(out, out, number->low, MPFR_RNDN);
}

static void seal(sb_wide_number *wide, mpfr_srcptr value)
{
    wide->kind = (mpfr_custom_get_kind)(value);
    wide->exponent = (mpfr_custom_get_exp)(value);
}

static sb_pair compute_wide(sb_operation operation, const sb_number *in, sb_wide_number *room, int bits, double *error)
{
    mpfr_t x[3], result, rest;
    pair_limbs limbs[4];
    for (unsigned i = 0; i < operation.arity; i++)
        view(x[i], limbs[i], &in[i], bits);
    (mpfr_custom_init_set)(result, MPFR_ZERO_KIND, 0, bits, room->limbs);
    bool rounded = call_wide(operation, result, x);
    seal(room, result);
    double high = mpfr_get_d(result, MPFR_RNDN);
    if (!isfinite(high))
        return (sb_pair){high, 0};
    *error += rounded ? fmax(ldexp(fabs(high), 1 - bits), DBL_MIN) : 0;
    (mpfr_custom_init_set)(rest, MPFR_ZERO_KIND, 0, DBL_MANT_DIG, limbs[3]);
    mpfr_sub_d(rest, result, high, MPFR_RNDN);
    return (sb_pair){high, mpfr_get_d(rest, MPFR_RNDN)};
}

void sb_number_keep_wide(const sb_number *number, sb_wide_number *to, int bits)
{
    mpfr_t from, kept;
    pair_limbs limbs;
    view(from, limbs, number, bits);
    if (number->wide && number->wide == to) {
        seal(to, from);
        return;
    }
    (mpfr_custom_init_set)(kept, MPFR_ZERO_KIND, 0, bits, to->limbs);
    mpfr_set(kept, from, MPFR_RNDN);
    seal(to, kept);
}

// Propagates the arguments' bounds and drifts through a function, by its slope. `unread` is the relative part of a
// double-double argument that the evaluation could not use.
static void spread_through_function(sb_operation operation, const sb_number *in, sb_number *out, double unread)
{
    long double x[3] = {0}, centre = NAN;
    for (unsigned i = 0; i < operation.arity; i++)
        x[i] = in[i].high;
    for (unsigned i = 0; i < operation.arity; i++) {
        double bound = in[i].bound + (in[i].low != 0 ? unread * fabs(in[i].high) : 0), drift = in[i].drift;
        if (bound == 0 && drift == 0)
            continue;
        centre = isnan(centre) ? call_long_double(operation.function, x) : centre;
        double step = fmax(fmax(0x1p-40 * fabs(in[i].high), DBL_MIN), fmax(bound, fabs(drift))), slope = NAN;
        // A step in one direction may leave the function's domain.
        for (int way = 0; way < 2 && isnan(slope); way++) {
            x[i] = (long double)in[i].high + ((drift < 0) == way ? step : -step);
            slope = (double)((call_long_double(operation.function, x) - centre) / (x[i] - in[i].high));
        }
        x[i] = in[i].high;
        // A negative base takes only a whole exponent, which is then no measured input.
        if (isnan(slope) && bound == 0)
            continue;
        out->bound += bound == 0 ? 0 : 2 * (fabs(slope) + long_double_error * fabs(out->high) / step) * bound;
        out->drift += slope * drift;
        // These rise like a square root from 1, so no slope holds there.
        bool is_steep = operation.function == SB_MATH_asin || operation.function == SB_MATH_acos ||
                        operation.function == SB_MATH_acosh;
        out->bound += is_steep && fabs(fabs(in[i].high) - 1) < step ? 2 * sqrt(bound) : 0;
    }
}

static sb_pair call_narrow(sb_operation operation, const sb_number *in, double *error)
{
    long double x[3] = {0};
    for (unsigned i = 0; i < operation.arity; i++)
        x[i] = in[i].low != 0 ? (long double)in[i].high + in[i].low : in[i].high;
    long double value = call_long_double(operation.function, x);
    *error += long_double_error * fabs((double)value);
    return sb_normalized((double)value, (double)(value - (double)value));
}

sb_number sb_number_compute(sb_operation operation, const sb_number *in, sb_wide_number *room, int bits)
{
    if (!room && operation.op != SB_OP_MATH)
        return sb_double_double(operation.op, in);
    sb_number out = {.wide = room};
    sb_pair value = room ? compute_wide(operation, in, room, bits, &out.bound) : call_narrow(operation, in, &out.bound);
    out.high = value.high;
    out.low = value.low;
    if (operation.op == SB_OP_MATH)
        spread_through_function(operation, in, &out, room ? 0 : long_double_error);
    else
        sb_spread(operation.op, in, &out);
    sb_mend_bound(in, operation.arity, &out);
    return out;
}

double sb_number_compare(const sb_number *a, const sb_number *b, int bits)
{
    if (a->high != b->high)
        return a->high < b->high ? -1 : a->high > b->high ? 1 : NAN;
    if (!a->wide && !b->wide)
        return (a->low > b->low) - (a->low < b->low);
    mpfr_t x, y;
    pair_limbs limbs[2];
    view(x, limbs[0], a, bits);
    view(y, limbs[1], b, bits);
    int order = mpfr_cmp(x, y);
    return (order > 0) - (order < 0);
}

double sb_exact_sum(const double *terms, size_t count)
{
    enum { ALL_DOUBLES = 2240 }; // bits from the least subnormal to the greatest sum
    MPFR_DECL_INIT(sum, ALL_DOUBLES);
    mpfr_set_zero(sum, 1);
    for (size_t i = 0; i < count; i++)
        mpfr_add_d(sum, sum, terms[i], MPFR_RNDN);
    return mpfr_get_d(sum, MPFR_RNDN);
}

double sb_exact_product(const double *factors, size_t count)
{
    enum { PLENTY = 256 };
    MPFR_DECL_INIT(product, PLENTY);
    mpfr_set_ui(product, 1, MPFR_RNDN);
    for (size_t i = 0; i < count; i++)
        mpfr_mul_d(product, product, factors[i], MPFR_RNDN);
    return mpfr_get_d(product, MPFR_RNDN);
}
