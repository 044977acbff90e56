// A file that states no type can be read as a wrong one, and a tolerance then passes differences of any size.
#include "diff/pair.h"

#include <float.h>

// The low half of a real number is noise or zero. If it is a narrower number, its exponent is near the high half's.
static bool has_like_halves(uint64_t bits, unsigned half)
{
    enum { EXPONENT = 0xFF, NEAR = 16 };
    int high = (int)(bits >> (2 * half - 9) & EXPONENT), low = (int)(bits >> (half - 9) & EXPONENT);
    return high - low <= NEAR && low - high <= NEAR;
}

const char *sb_likelier_type(const sb_tally *tally, sb_dtype type)
{
    enum { FEWEST = 16 };
    if (type.kind != 'f' || type.size < sizeof(float))
        return NULL;
    bool is_double = type.size == sizeof(double);
    unsigned half = 4 * type.size;
    uint64_t normal = 0, subnormal = 0, varied = 0, alike = 0, previous = 0;
    for (const double *value = tally->head[0]; value < tally->head[0] + tally->head_size; value++) {
        uint64_t bits = is_double ? sb_bits_of_double(*value) : sb_bits_of_float((float)*value);
        bool is_normal = fabs(*value) >= (is_double ? DBL_MIN : FLT_MIN);
        normal += is_normal;
        subnormal += !is_normal && *value != 0;
        if (is_normal && bits >> half != previous && bits & sb_low_bits(half)) {
            varied++;
            alike += has_like_halves(bits, half);
        }
        previous = bits >> half;
    }
    if (subnormal >= FEWEST && !normal)
        return "integers";
    if (varied < FEWEST || alike * 3 < varied * 2)
        return NULL;
    return is_double ? "float32" : "float16 or bfloat16";
}
