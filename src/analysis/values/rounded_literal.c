#include "analysis/values/rounded_literal.h"

#include "semantics/formats.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// A rounded constant fills its significand, and takes many more digits to write out than to identify. If it is no short
// decimal, such as a third, its bits must also change often, unlike those of 1 - 2^-24.
enum { LEAST_BITS = 14, LEAST_EXTRA_DIGITS = 4, SHORT_DIGITS = 6, LEAST_CHANGES = 6 };

static double to_digits(double value, int digits)
{
    char text[32];
    snprintf(text, sizeof text, "%.*e", digits - 1, value);
    return strtod(text, NULL);
}

double sb_intended_constant(double value)
{
    float narrow = (float)value;
    if (narrow != value || !isnormal(narrow) || fabsf(narrow) == FLT_MAX)
        return value;
    uint32_t hidden_bit = 1U << (FLT_MANT_DIG - 1), bits = hidden_bit | sb_bits_of_float(narrow) % hidden_bit;
    if (FLT_MANT_DIG - __builtin_ctz(bits) < LEAST_BITS)
        return value;
    int digits = 1;
    while ((float)to_digits(value, digits) != narrow)
        digits++;
    bool is_rounded = to_digits(value, digits + LEAST_EXTRA_DIGITS - 1) != value &&
                      (digits <= SHORT_DIGITS || __builtin_popcount(bits ^ bits >> 1) > LEAST_CHANGES);
    return is_rounded ? to_digits(value, digits) : value;
}
