// What MPFR makes of a math function, and the error of each of our stages as a share of the bound that it claims.
#pragma once

#include "math_samples.h"

#include <mpfr.h>
#include <samebits/math/all.h>

enum { ORACLE_BITS = 420 };

// Returns MPFR's ternary value.
static inline int oracle(mpfr_t result, sample s)
{
    MPFR_DECL_INIT(first, 53);
    MPFR_DECL_INIT(second, 53);
    mpfr_set_d(first, s.first, MPFR_RNDN);
    mpfr_set_d(second, takes_two(s.function) ? s.second : 0, MPFR_RNDN);
#define OPERANDS_1 first
#define OPERANDS_2 first, second
#define ORACLE_CASE(name, count)                                                                                       \
    case FUNCTION_##name: return mpfr_##name(result, OPERANDS_##count, MPFR_RNDN);
    switch (s.function) {
        SB_MATH_FUNCTIONS(ORACLE_CASE)
    }
    abort();
}

static inline sb_uint64 expected(sample s)
{
    MPFR_DECL_INIT(result, 53);
    MPFR_DECL_INIT(narrow, 24);
    mpfr_ptr rounded = s.single ? narrow : result;
    mpfr_exp_t least = mpfr_get_emin(), most = mpfr_get_emax();
    mpfr_set_emin(s.single ? -148 : -1073);
    mpfr_set_emax(s.single ? 128 : 1024);
    mpfr_subnormalize(rounded, oracle(rounded, s), MPFR_RNDN);
    mpfr_set_emin(least);
    mpfr_set_emax(most);
    if (mpfr_nan_p(rounded))
        return s.single ? SB_NAN_BITSF : SB_NAN_BITS;
    return s.single ? sb_to_bitsf(mpfr_get_flt(rounded, MPFR_RNDN)) : sb_to_bits(mpfr_get_d(rounded, MPFR_RNDN));
}

static inline bool first_stage(sample s, sb_estimate *estimate)
{
    double value = 0;
    bool served = false;
#define FIRST_CASE(name, count)                                                                                        \
    case FUNCTION_##name:                                                                                              \
        if (!s.single)                                                                                                 \
            return sb_##name##_first(estimate, DOUBLES_##count(s));                                                    \
        served = sb_##name##f_first(&value, FLOATS_##count(s));                                                        \
        break;
    switch (s.function) {
        SB_MATH_FUNCTIONS(FIRST_CASE)
    }
    return served && sb_estimated(estimate, sb_dd_from(value), value, ldexp(1, -SB_FLOAT_ACCURACY), 0);
}

// Runs the second stage and the last resort, unless a special case keeps the arguments from them.
static inline bool later_stages(sample s, sb_scaled *second, sb_wide *last, int *scale)
{
    double x = s.first, y = takes_two(s.function) ? s.second : 1, size = fabs(x);
    if (!isfinite(x) || !isfinite(y) || x == 0 || y == 0)
        return false;
    if (s.function <= FUNCTION_expm1 || s.function == FUNCTION_tanh) {
        int member = s.function == FUNCTION_tanh ? SB_TANH : s.function - FUNCTION_exp;
        bool flat = member == SB_TANH || (member == SB_EXPM1 && x < 0);
        if (size < (member == SB_TANH ? 0x1p-27 : 0x1p-54) || size > (flat ? 40 : member == SB_EXP2 ? 1076 : 750))
            return false;
        *second = sb_exponential_second(x, member);
        *scale = sb_exponential_last(last, x, member);
    } else if (s.function <= FUNCTION_log1p) {
        if (s.function == FUNCTION_log1p ? x <= -1 || size < 0x1p-54 : x < 0 || x == 1)
            return false;
        *second = sb_logarithm_second(x, s.function - FUNCTION_log);
        *scale = sb_logarithm_last(last, x, s.function - FUNCTION_log);
    } else if (s.function <= FUNCTION_tan) {
        if (size < 0x1p-27)
            return false;
        sb_angle angle = sb_reduce_any_angle(x, s.function - FUNCTION_sin);
        *second = sb_trigonometric_second(&angle, s.function - FUNCTION_sin);
        *scale = sb_trigonometric_last(last, x, s.function - FUNCTION_sin);
    } else if (s.function <= FUNCTION_atan2) {
        if (abs(ilogb(x) - ilogb(y)) > 60)
            return false;
        *second = sb_arctangent_second(x, y);
        *scale = sb_arctangent_last(last, x, y);
    } else {
        if (x < 0 || x == 1 || fabs(y) < 0x1p-65 || fabs(y * log(x)) > 750)
            return false;
        *second = sb_power_second(sb_log_refine(x, 0), y);
        *scale = sb_power_last(last, x, y);
    }
    return true;
}

// |pair * 2^scale - exact| / (size * 2^scale)
static inline double pair_share(const mpfr_t exact, sb_dd pair, int scale, double size)
{
    MPFR_DECL_INIT(error, ORACLE_BITS);
    mpfr_mul_2si(error, exact, -scale, MPFR_RNDN);
    mpfr_sub_d(error, error, pair.hi, MPFR_RNDN);
    mpfr_sub_d(error, error, pair.lo, MPFR_RNDN);
    if (mpfr_zero_p(error))
        return 0;
    mpfr_div_d(error, error, size, MPFR_RNDN);
    return mpfr_nan_p(error) ? INFINITY : fabs(mpfr_get_d(error, MPFR_RNDN));
}

static inline double estimate_share(const mpfr_t exact, sb_estimate estimate)
{
    int scale = (int)(estimate.adjustment << 1) >> 21;
    sb_dd value = sb_dd_flip(estimate.value, (estimate.adjustment - ((sb_uint32)scale << 20)) >> 31);
    // The rounding test adds the error to lo, and that sum may be rounded by half a unit.
    double error = fabs(estimate.size * estimate.bound), rounding = 0;
    if (value.lo != 0)
        rounding = ldexp(1, ilogb(fabs(value.lo) + error) - 53) / error;
    return pair_share(exact, value, scale, error) + rounding;
}

static inline double wide_share(const mpfr_t exact, const sb_wide *wide, int scale)
{
    MPFR_DECL_INIT(value, ORACLE_BITS);
    mpfr_set_si(value, (int)wide->words[SB_WIDE_WORDS - 1], MPFR_RNDN);
    for (int i = SB_WIDE_WORDS - 2; i >= 0; i--) {
        mpfr_mul_2si(value, value, 32, MPFR_RNDN);
        mpfr_add_ui(value, value, wide->words[i], MPFR_RNDN);
    }
    mpfr_mul_2si(value, value, scale - SB_WIDE_POINT, MPFR_RNDN);
    mpfr_div(value, value, exact, MPFR_RNDN);
    mpfr_sub_ui(value, value, 1, MPFR_RNDN);
    return ldexp(fabs(mpfr_get_d(value, MPFR_RNDN)), 240);
}

// The largest shares seen, each of which must stay below 1, and how many arguments each stage took.
enum { FIRST, SECOND, LAST, STAGE_COUNT };
typedef struct shares {
    double worst[STAGE_COUNT];
    long taken[STAGE_COUNT];
} shares;

static inline void note_share(shares *seen, int stage, double share)
{
    seen->worst[stage] = fmax(seen->worst[stage], share);
    seen->taken[stage]++;
}

static inline void measure_stages(shares *seen, sample s, bool later)
{
    MPFR_DECL_INIT(exact, ORACLE_BITS);
    MPFR_DECL_INIT(rough, 140);
    mpfr_ptr truth = later ? exact : rough;
    oracle(truth, s);
    sb_estimate estimate;
    if (first_stage(s, &estimate)) {
        note_share(seen, FIRST, estimate_share(truth, estimate));
    } else if (s.function >= FUNCTION_sin && s.function <= FUNCTION_tan && isfinite(s.first) && fabs(s.first) > 1) {
        sb_angle angle = sb_reduce_any_angle(s.first, s.function - FUNCTION_sin);
        sb_large_angle_estimate(&estimate, &angle, s.function - FUNCTION_sin);
        note_share(seen, FIRST, estimate_share(truth, estimate));
    }
    sb_scaled second;
    sb_wide last;
    int scale;
    if (later && later_stages(s, &second, &last, &scale)) {
        note_share(seen, SECOND,
                   pair_share(exact, second.value, second.scale, ldexp(second.value.hi, -SB_SECOND_ACCURACY)));
        note_share(seen, LAST, wide_share(exact, &last, scale));
    }
}
