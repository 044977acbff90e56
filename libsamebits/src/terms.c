#include "terms.h"

#include "bins.h"
#include "block.h"

#include <string.h>

// A block of terms as contiguous doubles, filled up with zeros. `y` is NULL unless they are products of doubles.
typedef struct block {
    const double *x, *y;
    int count, filled, precision;
    const void *upcoming;
    sb_bins *bins; // if the run is long enough to repay them
    _Alignas(32) double x_copy[SB_BLOCK], y_copy[SB_BLOCK];
} block;

// Inlined with constant strides where it can be, and then vectorized.
SB_INLINE void gather(double *restrict into, sb_element type, const char *from, sb_int64 stride, sb_int64 count)
{
    for (sb_int64 i = 0; i < count; i++)
        into[i] = sb_real_at(from + i * stride, type);
}

__attribute__((target_clones("avx2", "default"))) static void copy_run(double *into, sb_element type, const char *from,
                                                                       sb_int64 stride, sb_int64 count)
{
    if (type == SB_DOUBLE)
        gather(into, SB_DOUBLE, from, stride, count);
    else if (stride == sizeof(float))
        gather(into, SB_FLOAT, from, sizeof(float), count);
    else
        gather(into, SB_FLOAT, from, stride, count);
}

static const double *as_doubles(block *b, double *copy, const sb_terms *terms, const char *array, int which)
{
    sb_int64 offsets[SB_OPERANDS], stride = terms->walk->axis[0].strides[which], end = terms->first + b->count;
    sb_int64 position = terms->first;
    do {
        sb_int64 run = sb_locate(terms->walk, position, end, offsets);
        const char *from = array + offsets[which];
        if (run == SB_BLOCK && terms->end - end >= SB_BLOCK && terms->walk->rank == 1)
            b->upcoming = stride > 0 && stride <= (sb_int64)sizeof(double) ? from + stride * SB_BLOCK : b->upcoming;
        if (run == b->filled && terms->type == SB_DOUBLE && stride == sizeof(double))
            return (const double *)from;
        copy_run(copy + (position - terms->first), terms->type, from, stride, run);
        position += run;
    } while (position < end);
    memset(copy + b->count, 0, (b->filled - b->count) * sizeof(double));
    return copy;
}

// Takes the next block from `terms`, of which there is at least one.
static void load(block *b, sb_terms *terms)
{
    b->count = (int)(terms->end - terms->first < SB_BLOCK ? terms->end - terms->first : SB_BLOCK);
    b->filled = (b->count + SB_BLOCK_STEP - 1) & -SB_BLOCK_STEP;
    b->precision = terms->type == SB_DOUBLE ? 53 : terms->y ? 48 : 24;
    b->upcoming = b->x_copy;
    b->x = as_doubles(b, b->x_copy, terms, terms->x, SB_X);
    b->y = terms->y ? as_doubles(b, b->y_copy, terms, terms->y, SB_Y) : NULL;
    if (b->y && terms->type == SB_FLOAT) {
        // A double holds any product of two floats.
        for (int i = 0; i < b->filled; i++)
            b->x_copy[i] *= b->y_copy[i];
        b->y = NULL;
    }
    terms->first += b->count;
}

static void add_slices(sb_accumulator *total, const sb_block_total *part)
{
    sb_digits number = sb_accumulator_digits(total, false);
    for (int k = 0; k < part->slices; k++) {
        sb_int64 word = part->words[k];
        if (word)
            sb_digits_add_scaled(number, word < 0, word < 0 ? -word : word, part->lowest + k * SB_DIGIT_BITS);
    }
    if (part->slices)
        sb_digits_flag(number, SB_SAW_OTHER);
}

static void add_zeros(sb_accumulator *total, const double *zeros, int count)
{
    sb_uint64 signs = SB_SIGN_BIT;
    for (int i = 0; i < count; i++)
        signs &= sb_to_bits(zeros[i]);
    sb_accumulator_add(total, sb_from_bits(signs));
}

// `are_errors` says that they are the low parts of products, whose zeros are no terms.
static void add_doubles(sb_accumulator *total, const block *b, const double *terms, bool are_errors)
{
    sb_block_total part;
    if (sb_has_vectors() && sb_total_block(&part, terms, b->filled, b->precision, b->upcoming)) {
        add_slices(total, &part);
        if (!part.slices && !are_errors)
            add_zeros(total, terms, b->count);
    } else if (b->bins) {
        sb_add_to_bins(b->bins, total, terms, b->count, b->upcoming);
    } else {
        for (int i = 0; i < b->count; i++)
            sb_accumulator_add(total, terms[i]);
    }
}

static void add_block(sb_accumulator *total, block *b)
{
    if (!b->y) {
        add_doubles(total, b, b->x, false);
        return;
    }
    _Alignas(32) double high[SB_BLOCK], low[SB_BLOCK];
    if (sb_has_vectors() && sb_split_products(high, low, b->x, b->y, b->filled)) {
        add_doubles(total, b, high, false);
        b->upcoming = b->upcoming == b->x_copy || b->x == b->x_copy ? b->x_copy : b->x + SB_BLOCK;
        add_doubles(total, b, low, true);
        return;
    }
    for (int i = 0; i < b->count; i++)
        sb_accumulator_add_product(total, b->x[i], b->y[i]);
}

void sb_add_terms(sb_accumulator *total, sb_terms terms)
{
    block b;
    sb_bins bins;
    bins.are_in_use = false;
    b.bins = terms.end - terms.first >= 2 * SB_BINS ? &bins : NULL;
    while (terms.first < terms.end) {
        load(&b, &terms);
        add_block(total, &b);
    }
    sb_empty_bins(&bins, total);
}

void sb_round_terms(void *out, sb_element type, sb_terms terms)
{
    sb_int64 count = terms.end - terms.first;
    if (count > 0 && count <= SB_BLOCK && !(terms.y && terms.type == SB_DOUBLE) && sb_has_vectors()) {
        block b;
        sb_block_total part;
        load(&b, &(sb_terms){terms.type, terms.x, terms.y, terms.walk, terms.first, terms.end});
        if (sb_total_block(&part, b.x, b.filled, b.precision, b.upcoming) && part.slices) {
            sb_store_rounded(out, type, (sb_digits){part.words, part.slices, part.lowest});
            return;
        }
    }
    sb_accumulator total = {0};
    sb_add_terms(&total, terms);
    sb_store_rounded(out, type, sb_accumulator_digits(&total, false));
}
