#include "reference.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>

sb_uint64 draw(void)
{
    static sb_uint64 state = 1;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

double draw_between(int low, int high)
{
    double significand = sb_from_bits((draw() & ~SB_INFINITY_BITS) | sb_to_bits(1));
    return ldexp(significand, low + (int)(draw() % (high - low + 1)));
}

static void shuffle(double *terms, int count)
{
    for (int i = count - 1; i > 0; i--) {
        double *other = &terms[draw() % (i + 1)], kept = terms[i];
        terms[i] = *other;
        *other = kept;
    }
}

void draw_terms(double *terms, int count, int kind, sb_element type)
{
    const int top = type == SB_FLOAT ? 127 : 1023, precision = type == SB_FLOAT ? 24 : 53, bottom = 2 - top - precision;
    const int spread = (int)(draw() % top / 3), middle = (int)(draw() % top) - top / 2;
    const double odd[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, type == SB_FLOAT ? FLT_MAX : DBL_MAX};
    kind %= KINDS_OF_TERMS;
    for (int i = 0; i < count; i++) {
        switch (kind) {
        case 0: terms[i] = draw_between(0, 30); break;
        case 1: terms[i] = draw_between(bottom, top - 20); break;
        case 2: terms[i] = draw_between(bottom, bottom + precision + 3); break;
        case 3: terms[i] = draw_between(top - 3, top - 1); break;
        case 4: terms[i] = draw() % 1000 ? -0.0 : 0.0; break;
        case 5: terms[i] = fabs(draw_between(middle, middle)); break;
        case 6: terms[i] = ldexp(draw() % 2 ? 1 : -1, middle + (int)(draw() % (spread + 1))); break;
        default: terms[i] = draw_between(middle, middle + spread);
        }
        terms[i] = type == SB_FLOAT ? (float)terms[i] : terms[i];
    }
    // All cancel, but for a few.
    for (int i = 3; kind >= 9 && i + 1 < count; i += 2)
        terms[i + 1] = -terms[i];
    if (kind >= 10 && count >= 3) {
        terms[1] = ldexp(1, ilogb(terms[0]) - precision);
        terms[2] = kind == 10 ? 0 : ldexp(draw() % 2 ? 1 : -1, bottom + (int)(draw() % 30));
        terms[count - 1] = count % 2 ? terms[count - 1] : 0;
    }
    for (int i = 0; kind == 8 && count && i < 2; i++)
        terms[draw() % count] = odd[draw() % (sizeof odd / sizeof *odd)];
    shuffle(terms, count);
}

double reference_total(const double *x, const double *y, int count, sb_element type)
{
    mpfr_t total, term;
    mpfr_init2(total, 4400);
    mpfr_init2(term, 106);
    mpfr_set_zero(total, count ? -1 : 1);
    for (int i = 0; i < count; i++) {
        mpfr_set_d(term, x[i], MPFR_RNDN);
        mpfr_mul_d(term, term, y ? y[i] : 1, MPFR_RNDN);
        mpfr_add(total, total, term, MPFR_RNDN);
    }
    double result = type == SB_FLOAT ? mpfr_get_flt(total, MPFR_RNDN) : mpfr_get_d(total, MPFR_RNDN);
    mpfr_clears(total, term, NULL);
    return isnan(result) ? sb_from_bits(SB_NAN_BITS) : result;
}
