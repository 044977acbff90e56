#include "semantics/formats.h"

#include <math.h>

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

static double power_of_two(int exponent)
{
    return sb_double_of_bits((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS);
}

double sb_widen_from(uint64_t bits, sb_type type)
{
    if (type == SB_TYPE_F64)
        return sb_double_of_bits(bits);
    sb_format format = sb_format_of(type);
    uint64_t magnitude = bits & (format.sign - 1);
    double value;
    if (magnitude > format.largest) {
        value = sb_is_nan(bits, type) ? NAN : INFINITY;
    } else {
        int field = (int)(magnitude >> format.fraction_bits), binade = field ? field - 1 : 0;
        int64_t significand = (int64_t)magnitude - ((int64_t)binade << format.fraction_bits);
        value = (double)significand * power_of_two(format.least_exponent + binade - format.fraction_bits);
    }
    return bits & format.sign ? -value : value;
}

// Drops the low `count` bits of a 53-bit significand.
static uint64_t round_off(uint64_t significand, int count, sb_modifier rounding, bool negative)
{
    if (count > 60) // far enough for every bit to be below the halfway point
        count = 60;
    uint64_t unit = UINT64_C(1) << count;
    switch (rounding) {
    case SB_MOD_RZ: break;
    case SB_MOD_RM: significand += negative ? unit - 1 : 0; break;
    case SB_MOD_RP: significand += negative ? 0 : unit - 1; break;
    default: significand += unit / 2 - 1 + ((significand >> count) & 1); break;
    }
    return significand >> count;
}

uint64_t sb_narrow_to(double value, sb_type type, sb_modifier rounding, bool flush)
{
    sb_format format = sb_format_of(type);
    if (isnan(value))
        return format.sign - 1;
    uint64_t bits = sb_bits_of_double(value);
    bool negative = bits >> 63;
    uint64_t sign = negative ? format.sign : 0, infinity = format.largest + format.has_infinity;
    if (isinf(value))
        return sign | infinity;

    int field = (int)(bits >> DOUBLE_FRACTION_BITS) & 0x7ff;
    uint64_t significand = (bits & sb_low_bits(DOUBLE_FRACTION_BITS)) | (uint64_t)(field != 0) << DOUBLE_FRACTION_BITS;
    int binade = field - DOUBLE_BIAS - format.least_exponent, dropped = DOUBLE_FRACTION_BITS - format.fraction_bits;
    if (binade < 0 && flush) {
        bool reaches_normal =
            binade == -1 && round_off(significand, dropped, rounding, negative) >> (format.fraction_bits + 1);
        return sign | (uint64_t)reaches_normal << format.fraction_bits;
    }
    if (binade < 0)
        return sign | round_off(significand, dropped - binade, rounding, negative);

    // The leading bit, and any carry out of the significand, add themselves to the exponent's field.
    uint64_t magnitude =
        ((uint64_t)binade << format.fraction_bits) + round_off(significand, dropped, rounding, negative);
    if (magnitude <= format.largest)
        return sign | magnitude;
    bool toward_zero = rounding == SB_MOD_RZ || rounding == (negative ? SB_MOD_RP : SB_MOD_RM);
    return sign | (toward_zero ? format.largest : infinity);
}

uint64_t sb_limit(const sb_form *form, uint64_t bits, sb_type type)
{
    sb_format format = sb_format_of(type);
    if (sb_is_nan(bits, type))
        return sb_has(form, SB_FLAG_SAT) ? 0 : bits;
    if (bits & format.sign && (sb_has(form, SB_FLAG_SAT) || sb_has(form, SB_FLAG_RELU)))
        return 0;
    uint64_t one = (uint64_t)(1 - format.least_exponent) << format.fraction_bits;
    if (sb_has(form, SB_FLAG_SAT) && bits > one)
        return one;
    if (sb_has(form, SB_FLAG_SATFINITE) && (bits & (format.sign - 1)) > format.largest)
        return (bits & format.sign) | format.largest;
    return bits;
}
