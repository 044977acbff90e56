// What the exact shadow keeps beside each value, for the files that make up the shadow.
#pragma once

#include "analysis/values/cells.h"
#include "analysis/values/compute.h"
#include "analysis/values/double_double.h"
#include "analysis/values/tally.h"
#include "base/hash.h"

#include <float.h>
#include <stdlib.h>

// Which line has lost most of a value's bits, by a weighted majority vote (Boyer and Moore): a line gets a vote for
// each bit that it loses, and its votes first cancel those of the line that leads. The fields are packed in one word.
// The peak number of wrong bits is uppermost, so that the greater of two words has had more bits wrong. The word also
// keeps the narrowest type that the value has been rounded to.
typedef uint32_t blame;

enum {
    SITE = SB_MOST_SITES,
    THROUGH_MATH = 1 << 13, // the value has been through a math function
    PAIRED = 1 << 14,       // or through double-double
    REMAINDER = 1 << 15,    // it is the low part of one, whose high part has the exact value of the whole
    MARKS = THROUGH_MATH | PAIRED | REMAINDER,
    VOTES_AT = 16,
    VOTES = 0x3f,
    NARROWEST_AT = 22,
    NARROWEST = 3 << NARROWEST_AT,
    PEAK_AT = 24
};

typedef struct cell {
    sb_tag tag;
    blame blame;
    uint32_t drift, bound; // the upper halves of doubles, to keep the cell small
    double high, low;
} cell; // an sb_wide_number may follow

typedef struct sb_exact {
    sb_cells *cells;
    sb_observer observer;
    int bits;
    size_t cell_size;
    sb_wide_number *room; // NULL in double-double
    bool rounds;
    const uint16_t *sites;
    sb_exact_tally tally;
    const sb_launch *launch;
} sb_exact;

enum { WASHED_OUT = 8 }; // bits by which an error must shrink before its history is forgotten

static inline int exponent_of(double value)
{
    return (int)(sb_bits_of_double(value) >> 52 & 0x7ff);
}

static inline blame narrowness_of(sb_type type)
{
    return (blame)(type == SB_TYPE_F64 ? 0 : type == SB_TYPE_F32 ? 1 : type == SB_TYPE_F16 ? 2 : 3) << NARROWEST_AT;
}

static inline int precision_of(blame history)
{
    static const int precisions[] = {DBL_MANT_DIG, FLT_MANT_DIG, 11, 8};
    return precisions[(history & NARROWEST) >> NARROWEST_AT];
}

// A result that underflows has lost nothing that its type could hold.
static inline int lost_bits(double working, const sb_number *number, blame history)
{
    static const double negligible[] = {DBL_MIN, FLT_MIN, 0x1p-23, FLT_MIN};
    int precision = precision_of(history);
    double error = (working - number->high) - number->low;
    if (!isfinite(number->high) || (working == 0 && fabs(number->high) <= number->bound) ||
        fabs(error) < negligible[(history & NARROWEST) >> NARROWEST_AT])
        return 0;
    int lost = exponent_of(error) - exponent_of(number->high) + precision;
    return lost < 0 ? 0 : lost > precision ? precision : lost;
}

// The same number always moves the same way, by between half a unit in the last place and a whole one.
static inline double perturbation(double value, sb_type type)
{
    uint64_t bits = sb_bits_of_double(value), hash = (bits << 1) * SB_GOLDEN_RATIO;
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    double leading =
        sb_double_of_bits(((bits ^ hash << 32) & UINT64_C(1) << 63) | (bits & UINT64_C(0x7ff) << 52) | hash >> 12);
    return exponent_of(value) == 0 || !isfinite(value)
               ? 0
               : leading / (double)(INT64_C(1) << precision_of(narrowness_of(type)));
}

SB_ALWAYS_INLINE sb_number number_in(const cell *from, bool is_wide)
{
    return (sb_number){from->high, from->low, sb_double_of_bits((uint64_t)from->bound << 32),
                       sb_double_of_bits((uint64_t)from->drift << 32),
                       is_wide ? (const sb_wide_number *)(from + 1) : NULL};
}

// Returns false if the cell belongs to some other value.
SB_ALWAYS_INLINE bool unpack(const cell *from, bool is_wide, uint64_t bits, sb_type type, sb_number *number)
{
    *number = number_in(from, is_wide);
    if (__builtin_expect(from->tag == sb_tag_of(bits, type), 1))
        return true;
    *number = sb_number_negated(*number);
    return from->tag == sb_tag_of(bits ^ UINT64_C(1) << (sb_type_bits(type) - 1), type);
}

// One operand of a step, for all its lanes.
typedef struct source {
    sb_cell_row row;
    const void *values;
    sb_type type;
    bool is_literal;
} source;

static inline source source_of(const sb_exact *exact, const sb_warp *warp, sb_slot slot)
{
    return (source){sb_cells_in(exact->cells, warp, slot), sb_slot_values(warp, slot), slot.type, slot.is_literal};
}

// A value with no shadow is an input, or a literal, and is exact by definition.
SB_ALWAYS_INLINE blame read_value(sb_exact *exact, const sb_step *step, const cell *from, uint64_t bits, sb_type type,
                                  bool is_literal, sb_number *number)
{
    if (from && unpack(from, exact->room, bits, type, number))
        return from->blame;
    if (from)
        exact->tally.unfollowed = step;
    double working = sb_real_of_bits(bits, type);
    *number = (sb_number){working, .drift = is_literal ? 0 : perturbation(working, type)};
    return 0;
}

SB_ALWAYS_INLINE blame read_lane(sb_exact *exact, const sb_step *step, const source *from, sb_type type, unsigned lane,
                                 sb_number *number)
{
    const cell *held = from->row.held >> lane & 1 ? (const cell *)(from->row.cells + lane * exact->cell_size) : NULL;
    return read_value(exact, step, held,
                      sb_lane_value(from->values, type == SB_TYPE_F64 ? SB_WIDTH_64 : SB_WIDTH_32, lane), type,
                      from->is_literal, number);
}

// The history of a result that has `lost` bits wrong, whose operands' histories add up to `inherited`.
SB_ALWAYS_INLINE blame vote(blame inherited, uint16_t site, int lost)
{
    int peak = (int)(inherited >> PEAK_AT), votes = (int)(inherited >> VOTES_AT & VOTES);
    uint32_t holder = inherited & SITE ? inherited & SITE : site;
    int gain = lost > peak ? lost - peak : 0;
    votes += holder == site ? gain : -gain;
    holder = votes <= 0 && gain ? site : holder;
    peak = gain || lost < peak - WASHED_OUT ? lost : peak;
    votes = abs(votes) < peak ? abs(votes) : peak;
    return (blame)peak << PEAK_AT | (inherited & (NARROWEST | MARKS)) | (blame)votes << VOTES_AT | holder;
}

SB_ALWAYS_INLINE blame inherit(const blame *in, unsigned count, sb_type type, const sb_number *number)
{
    blame parent = 0, marks = 0, narrow = narrowness_of(type);
    for (unsigned i = 0; i < count; i++) {
        parent = in[i] > parent ? in[i] : parent;
        narrow = (in[i] & NARROWEST) > narrow ? in[i] & NARROWEST : narrow;
        marks |= in[i];
    }
    return (parent & ~(blame)(NARROWEST | MARKS)) | narrow | (marks & (number->high == 0 ? MARKS : MARKS - REMAINDER));
}

SB_ALWAYS_INLINE blame pass_blame(const blame *in, unsigned count, uint16_t site, sb_type type, double working,
                                  const sb_number *number)
{
    blame inherited = inherit(in, count, type, number);
    return vote(inherited, site, lost_bits(working, number, inherited));
}

SB_ALWAYS_INLINE void pack(cell *to, uint64_t bits, sb_type type, const sb_number *number, blame history)
{
    // The bound is rounded up, and by enough to cover the roundings in working it out.
    uint32_t bound =
        (uint32_t)(sb_bits_of_double(number->bound) >> 32) + ((number->bound > 0) & (number->bound < INFINITY));
    *to = (cell){sb_tag_of(bits, type), history,    (uint32_t)(sb_bits_of_double(number->drift) >> 32), bound,
                 number->high,          number->low};
}

static inline void pack_whole(const sb_exact *exact, cell *to, uint64_t bits, sb_type type, const sb_number *number,
                              blame history)
{
    pack(to, bits, type, number, history);
    if (exact->room)
        sb_number_keep_wide(number, (sb_wide_number *)(to + 1), exact->bits);
}

static inline double rounded(const sb_number *number, sb_type type)
{
    return type == SB_TYPE_F64 ? number->high : sb_real_of_bits(sb_bits_of_real(sb_number_sticky(number), type), type);
}

static inline uint16_t site_of(const sb_exact *exact, const sb_step *step)
{
    return exact->sites ? exact->sites[step->index] : 0;
}
