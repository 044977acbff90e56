#include "analysis/faults/transfers/matching.h"

#include "base/bits.h"

#include <math.h>
#include <string.h>

enum {
    CONTRAST = 16, // how much nearer to the wanted side than the other a match must be
    RUN = 12,      // consecutive elements that are looked for together
    MOST_RUNS = 8,
    SHORTEST_RUN = 4, // fewer elements would turn up by chance in a buffer of more than FEW_ELEMENTS
    FEW_ELEMENTS = 16,
};

// By sb_precision: the least relative gap that is taken for more than rounding, and the most that a match may have.
static const struct {
    double gap, match;
} tolerances[] = {
    [SB_PRECISION_DOUBLE] = {1e-11, 1e-5},
    [SB_PRECISION_SINGLE] = {1e-5, 1e-3},
    [SB_PRECISION_HALF] = {1e-2, 2e-2},
    [SB_PRECISION_INTEGER] = {0, 0},
};

static bool differs(double a, double b, double tolerance)
{
    if (!isfinite(a) || !isfinite(b))
        return a != b && !(isnan(a) && isnan(b));
    return fabs(a - b) > tolerance * fabs(a) && fabs(a - b) > tolerance * fabs(b);
}

static double typical_magnitude(const sb_mismatch *mismatch)
{
    double total = 0;
    for (unsigned i = 0; i < mismatch->sample_count; i++) {
        double value = mismatch->wanted[mismatch->samples[i]];
        total += isfinite(value) ? fabs(value) / mismatch->sample_count : 0;
    }
    return total;
}

sb_mismatch sb_mismatch_of(const sb_pair *pair)
{
    sb_mismatch mismatch = {pair->cpu, pair->gpu, pair->count, .tolerance = tolerances[pair->precision].match};
    double gap = tolerances[pair->precision].gap;
    for (uint64_t i = 0; i < pair->count; i++)
        mismatch.differing += differs(pair->cpu[i], pair->gpu[i], gap);
    uint64_t spacing = mismatch.differing / SB_MOST_SAMPLES + 1;
    for (uint64_t i = 0, seen = 0; seen < mismatch.differing; i++)
        if (differs(pair->cpu[i], pair->gpu[i], gap) && seen++ % spacing == 0)
            mismatch.samples[mismatch.sample_count++] = i;
    mismatch.scale = typical_magnitude(&mismatch);
    return mismatch;
}

sb_mismatch sb_gpu_side_of(const sb_pair *pair)
{
    sb_mismatch side = {pair->gpu, pair->gpu, pair->count};
    for (uint64_t i = 0; i < pair->count; i += pair->count / SB_MOST_SAMPLES + 1)
        side.samples[side.sample_count++] = i;
    return side;
}

sb_mismatch sb_mismatch_reversed(sb_mismatch mismatch)
{
    const double *wanted = mismatch.other;
    mismatch.other = mismatch.wanted;
    mismatch.wanted = wanted;
    mismatch.scale = typical_magnitude(&mismatch);
    return mismatch;
}

sb_mismatch sb_mismatch_informative(sb_mismatch mismatch)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < mismatch.sample_count; i++) {
        double value = mismatch.wanted[mismatch.samples[i]];
        if (isfinite(value) && value != 0)
            mismatch.samples[kept++] = mismatch.samples[i];
    }
    mismatch.sample_count = kept;
    return mismatch;
}

bool sb_other_is_zero(const sb_mismatch *mismatch)
{
    for (unsigned i = 0; i < mismatch->sample_count; i++)
        if (mismatch->other[mismatch->samples[i]] != 0)
            return false;
    return true;
}

bool sb_wanted_is_whole(const sb_mismatch *mismatch)
{
    for (unsigned i = 0; i < mismatch->sample_count; i++)
        if (mismatch->wanted[mismatch->samples[i]] != rint(mismatch->wanted[mismatch->samples[i]]))
            return false;
    return true;
}

bool sb_other_is_unrelated(const sb_mismatch *mismatch)
{
    unsigned far = 0;
    for (unsigned i = 0; i < mismatch->sample_count; i++)
        far += differs(mismatch->other[mismatch->samples[i]], mismatch->wanted[mismatch->samples[i]], 0.5);
    return 2 * far > mismatch->sample_count;
}

typedef enum reading { AS_REAL, AS_SIGNED, AS_UNSIGNED, READINGS } reading;

typedef struct buffer {
    const uint8_t *bytes;
    uint64_t count;
    unsigned size;
    reading reading;
} buffer;

static double element_of(const buffer *from, uint64_t index)
{
    const uint8_t *at = from->bytes + index * from->size;
    // Large buffers are searched element by element, and only a copy of a constant size is a single load.
    uint32_t narrow = *at;
    uint64_t wide = 0;
    switch (from->size) {
    case sizeof(uint16_t): narrow |= (uint32_t)at[1] << 8; break;
    case sizeof narrow: memcpy(&narrow, at, sizeof narrow); break;
    case sizeof wide: memcpy(&wide, at, sizeof wide); break;
    default: break;
    }
    if (from->reading == AS_REAL)
        return from->size == sizeof narrow ? sb_float_of_bits(narrow) : sb_double_of_bits(wide);
    uint64_t bits = from->size == sizeof wide ? wide : narrow;
    return from->reading == AS_SIGNED ? (double)sb_sign_extend(bits, 8 * from->size) : (double)bits;
}

static bool is_near(const sb_mismatch *mismatch, uint64_t index, double value)
{
    double wanted = mismatch->wanted[index];
    return !differs(value, wanted, 0) ||
           (isfinite(wanted) && fabs(value - wanted) <= mismatch->tolerance * fmax(fabs(wanted), mismatch->scale));
}

// For an element at which the sides differ.
static bool is_wanted(const sb_mismatch *mismatch, uint64_t index, double value)
{
    double wanted = mismatch->wanted[index];
    return is_near(mismatch, index, value) &&
           !(CONTRAST * fabs(value - wanted) > fabs(mismatch->other[index] - wanted));
}

// A program may compare its elements from the last to the first.
static bool holds_in_place(const sb_mismatch *mismatch, const buffer *in, bool is_backwards, uint64_t *last)
{
    unsigned found = 0;
    *last = 0;
    for (unsigned i = 0; i < mismatch->sample_count; i++) {
        uint64_t index = mismatch->samples[i], at = is_backwards ? in->count - 1 - index : index;
        found += is_wanted(mismatch, index, element_of(in, at));
        *last = at > *last ? at : *last;
    }
    return 4 * found > 3 * mismatch->sample_count;
}

// Whether the elements around the pair's `index` lie around `at`, in the direction of `step`.
static bool holds_run_at(const sb_mismatch *mismatch, const buffer *in, uint64_t index, uint64_t at, int step)
{
    uint64_t length = mismatch->count < RUN ? mismatch->count : RUN;
    uint64_t first = index + length <= mismatch->count ? index : mismatch->count - length;
    for (uint64_t i = first; i < first + length; i++) {
        uint64_t place = at + (i - index) * (uint64_t)step;
        if (place >= in->count || !is_near(mismatch, i, element_of(in, place)))
            return false;
    }
    return true;
}

// The pair may be any part of the buffer, such as the interior of a grid, so some runs cross the end of a row.
static bool holds_runs(const sb_mismatch *mismatch, const buffer *in, uint64_t *last)
{
    unsigned tried = 0, found = 0;
    *last = 0;
    for (unsigned i = 0; i < mismatch->sample_count; i += (mismatch->sample_count - 1) / MOST_RUNS + 1, tried++) {
        uint64_t index = mismatch->samples[i], at = 0;
        while (at < in->count &&
               !(is_wanted(mismatch, index, element_of(in, at)) &&
                 (holds_run_at(mismatch, in, index, at, 1) || holds_run_at(mismatch, in, index, at, -1))))
            at++;
        found += at < in->count;
        *last = at < in->count && at > *last ? at : *last;
        if (2 * (tried + 1 - found) > MOST_RUNS)
            return false;
    }
    return 2 * found >= tried;
}

// A program that has no room to print an array prints a checksum of it.
static bool has_aggregate(const sb_mismatch *mismatch, const buffer *in)
{
    double sum = 0, magnitudes = 0, squares = 0, least = INFINITY, most = -INFINITY, count = (double)in->count;
    for (uint64_t i = 0; i < in->count; i++) {
        double value = element_of(in, i);
        sum += value;
        magnitudes += fabs(value);
        squares += value * value;
        least = fmin(least, value);
        most = fmax(most, value);
    }
    const double aggregates[] = {sum,           sum / count,           magnitudes, squares,
                                 sqrt(squares), sqrt(squares / count), least,      most};
    for (const double *each = aggregates; each < aggregates + sizeof aggregates / sizeof *each; each++)
        if (is_wanted(mismatch, 0, *each))
            return true;
    return false;
}

static bool holds(const sb_mismatch *mismatch, const buffer *in, uint64_t *last)
{
    if (mismatch->count == in->count)
        return holds_in_place(mismatch, in, false, last) || holds_in_place(mismatch, in, true, last);
    *last = in->count - 1;
    if (mismatch->count == 1 && has_aggregate(mismatch, in))
        return true;
    if (mismatch->count >= SHORTEST_RUN || in->count <= FEW_ELEMENTS)
        return holds_runs(mismatch, in, last);
    // In a large buffer, a few elements are evidence only if they are fractions, and match to the last digits.
    sb_mismatch strict = *mismatch;
    strict.tolerance = fmin(strict.tolerance, 1e-3 / (double)in->count);
    return !sb_wanted_is_whole(mismatch) && holds_runs(&strict, in, last);
}

bool sb_buffer_holds(const sb_mismatch *mismatch, const uint8_t *bytes, size_t size, unsigned element_size,
                     size_t *offset)
{
    buffer in = {bytes, size / element_size, element_size, element_size < sizeof(float) ? AS_SIGNED : AS_REAL};
    for (uint64_t last; in.count && in.reading < READINGS; in.reading++) {
        if (holds(mismatch, &in, &last)) {
            *offset = last * element_size;
            return true;
        }
    }
    return false;
}
