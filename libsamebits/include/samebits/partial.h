// A GPU thread's own part of a shared total, kept in registers. A loop that adds many terms runs at the speed of plain
// arithmetic with it, where an atomicAdd for each would wait on memory. The total is as exact as ever.
//
//     sb_partial mine = sb_partial_start(total);
//     for (int i = first; i < n; i += step)
//         sb_partial_add(&mine, x[i]); // or sb_partial_add_product(&mine, x[i], y[i])
//     sb_partial_finish(&mine);
//
// `total` lies in global or shared memory. It is complete once every part has finished. Any terms are allowed, but
// those some 2^50 below the thread's largest so far take an atomic addition each.
#ifndef SAMEBITS_PARTIAL_H
#define SAMEBITS_PARTIAL_H

#include "accumulator.h"
#include "window.h"

#ifdef __CUDACC__

enum { SB_PARTIAL_DIGITS = 4, SB_PARTIAL_MARGIN = 36 };

typedef struct sb_partial {
    sb_accumulator *total;
    sb_window<SB_PARTIAL_DIGITS> window;
    int room, flags;
} sb_partial;

static SB_DEVICE sb_partial sb_partial_start(sb_accumulator *total)
{
    sb_partial part = {total, {}, SB_WINDOW_TERMS, 0};
    part.window.place(0, 0);
    return part;
}

// Hands the part over to the total. It is then empty, and may be used again.
static SB_DEVICE void sb_partial_finish(sb_partial *part)
{
    sb_digits total = sb_accumulator_digits(part->total, true);
    sb_int64 *digits = part->window.digits;
    part->window.carry();
    SB_FEW_TURNS
    for (int index = 0; index < SB_PARTIAL_DIGITS; index++) {
        // Adding a nonzero digit sets the total's flag. The digits are shifted down, since registers cannot be indexed.
        part->flags = digits[0] ? 0 : part->flags;
        sb_digits_add_digit(total, digits[0], part->window.exponent(index));
#pragma unroll
        for (int next = 0; next < SB_PARTIAL_DIGITS; next++)
            digits[next] = next + 1 < SB_PARTIAL_DIGITS ? digits[next + 1] : 0;
    }
    if (part->flags)
        sb_digits_flag(total, part->flags);
    part->flags = 0;
    part->room = SB_WINDOW_TERMS;
}

// Takes over a window with a term in it that is about `nearly`, unless that did not fit.
static SB_DEVICE bool sb_partial_keeps(sb_partial *part, const sb_window<SB_PARTIAL_DIGITS> &trial, bool fits,
                                       double nearly)
{
    if (SB_UNLIKELY(!fits | !part->room))
        return false;
    part->window = trial;
    part->room--;
    part->flags |= sb_to_bits(nearly) == SB_SIGN_BIT ? SB_SAW_MINUS_ZERO : SB_SAW_OTHER;
    return true;
}

// For a term that did not fit: the window may be full, or too low. This is a call, to keep the user's loop small.
static __device__ __noinline__ __attribute__((unused)) sb_partial sb_partial_with(sb_partial part, double x, double y)
{
    double nearly = __dmul_ru(x, y);
    bool must_rise = !part.window.is_below_top(nearly) && sb_is_finite(nearly);
    if (must_rise || !part.room)
        sb_partial_finish(&part);
    if (must_rise)
        part.window.place(sb_size_of(nearly), SB_PARTIAL_MARGIN);
    sb_window<SB_PARTIAL_DIGITS> trial = part.window;
    if (!sb_partial_keeps(&part, trial, trial.add_product(x, y), nearly))
        sb_accumulator_atomic_add_product(part.total, x, y);
    return part;
}

static SB_DEVICE void sb_partial_add(sb_partial *part, double x)
{
    sb_window<SB_PARTIAL_DIGITS> trial = part->window;
    if (!sb_partial_keeps(part, trial, trial.add<1>(x), x))
        *part = sb_partial_with(*part, x, 1);
}

static SB_DEVICE void sb_partial_add(sb_partial *part, float x)
{
    sb_partial_add(part, sb_widen(x));
}

static SB_DEVICE void sb_partial_add_product(sb_partial *part, double x, double y)
{
    sb_window<SB_PARTIAL_DIGITS> trial = part->window;
    if (!sb_partial_keeps(part, trial, trial.add_product(x, y), __dmul_ru(x, y)))
        *part = sb_partial_with(*part, x, y);
}

static SB_DEVICE void sb_partial_add_product(sb_partial *part, float x, float y)
{
    sb_partial_add(part, sb_mul(sb_widen(x), sb_widen(y)));
}

#endif
#endif
