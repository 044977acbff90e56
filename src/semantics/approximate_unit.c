// Every function reduces its operand to a position in a table, interpolates, and truncates the sum to a float: the
// design of Oberman and Siu, "A High-Performance Area-Efficient Multifunction Interpolator" (ARITH 17, 2005).
#include "semantics/approximate_unit.h"

#include "base/bits.h"
#include "semantics/approximate_tables.h"

#define SIGN UINT32_C(0x80000000)

enum {
    X_BITS = 17, // the low bits of a position, which lie within a row
    FRACTION_BITS = 23,
    FRACTION_MASK = (1 << FRACTION_BITS) - 1,
    ONE = 0x3f800000,
    INFINITE = 0x7f800000,
};

// An f32, or the high word of an f64.
typedef struct format {
    int fraction_bits, bias;
} format;

static const format SINGLE = {FRACTION_BITS, 127}, HIGH_WORD = {20, 1023};

typedef struct number {
    enum { ZERO, NORMAL, UNBOUNDED, UNDEFINED } kind;
    uint32_t sign; // 0 or SIGN
    int exponent;
    uint32_t fraction; // FRACTION_BITS wide in either format
} number;

static inline uint32_t infinity(format in)
{
    return (uint32_t)(2 * in.bias + 1) << in.fraction_bits;
}

static inline number take_apart(uint32_t bits, format in)
{
    uint32_t magnitude = bits & ~SIGN;
    int field = magnitude >> in.fraction_bits;
    return (number){
        .kind = field == 0                  ? ZERO
                : magnitude < infinity(in)  ? NORMAL
                : magnitude == infinity(in) ? UNBOUNDED
                                            : UNDEFINED,
        .sign = bits & SIGN,
        .exponent = field - in.bias,
        .fraction = bits << (FRACTION_BITS - in.fraction_bits) & FRACTION_MASK,
    };
}

// sum * 2^scale, truncated, and zero if subnormal. It must not overflow. A double holds any sum exactly.
static inline uint32_t put_together(int64_t sum, int scale, format in)
{
    int64_t least_normal = INT64_C(1) << in.fraction_bits;
    int64_t bits = sb_bits_of_double(sum) >> (52 - in.fraction_bits);
    bits += (scale + in.bias - 1023) * least_normal;
    return bits < least_normal ? 0 : bits;
}

// x^2 / 2^19, less every partial product of lower weight: the squarer has no gates for those. What remains is the
// square of x's top eight bits, and for k from 0 to 6, x >> (10 + k) if x has bit 8 - k. Byte k of a word holds term k.
static inline uint32_t truncated_square(uint32_t x)
{
    const uint64_t each_byte = 0x01010101010101, every_7_bits = 0x40810204081, every_9_bits = 0x40201008040201;
    uint64_t terms = (x >> 10) * every_7_bits & 0x0103070f1f3f7f;
    uint64_t present = (x >> 2 & 0x7f) * every_9_bits >> 6 & each_byte;
    uint8_t sum = (terms & present * 0xff) * each_byte >> 48;
    return ((x >> 9) * (x >> 9) >> 1) + sum;
}

static inline int64_t interpolate(const sb_unit_table *table, uint32_t position)
{
    const sb_unit_row *row = &table->rows[position >> X_BITS];
    uint32_t x = position & ((1 << X_BITS) - 1);
    return ((int64_t)row->constant << table->shift) + table->bias + (int64_t)row->linear * x +
           (int64_t)row->quadratic * truncated_square(x);
}

// The table's value at `position`, times 2^scale.
static inline uint32_t look_up(const sb_unit_table *table, uint32_t position, int scale, format in)
{
    return put_together(interpolate(table, position), scale - table->point, in);
}

// |x| * 2^point, truncated, modulo 2^32.
static inline uint32_t fixed_point(number x, int point)
{
    uint32_t significand = x.fraction | 1 << FRACTION_BITS;
    int shift = x.exponent + point - FRACTION_BITS;
    if (shift <= -32 || shift >= 32)
        return 0;
    return shift < 0 ? significand >> -shift : significand << shift;
}

static inline uint32_t reciprocal(uint32_t bits, format in)
{
    number x = take_apart(bits, in);
    switch (x.kind) {
    case NORMAL: return x.sign | look_up(&sb_rcp_table, x.fraction << 1, -x.exponent, in);
    case ZERO: return x.sign | infinity(in);
    case UNBOUNDED: return x.sign;
    default: return SB_UNIT_NAN;
    }
}

uint32_t sb_unit_rcp(uint32_t bits)
{
    return reciprocal(bits, SINGLE);
}

uint32_t sb_unit_rcp_high(uint32_t bits)
{
    return reciprocal(bits, HIGH_WORD);
}

// Where x lies in [1, 4), once a power of four is taken out.
static inline uint32_t root_position(number x)
{
    return (uint32_t)(x.exponent & 1) << FRACTION_BITS | x.fraction;
}

static inline uint32_t reciprocal_root(uint32_t bits, format in)
{
    number x = take_apart(bits, in);
    if (x.kind == ZERO)
        return x.sign | infinity(in);
    if (x.kind == UNDEFINED || x.sign)
        return SB_UNIT_NAN;
    if (x.kind == UNBOUNDED)
        return 0;
    uint32_t position = root_position(x);
    int scale = -(x.exponent >> 1);
    return position == 0 ? put_together(1, scale, in) : look_up(&sb_rsqrt_table, position, scale, in);
}

uint32_t sb_unit_rsqrt(uint32_t bits)
{
    return reciprocal_root(bits, SINGLE);
}

uint32_t sb_unit_rsqrt_high(uint32_t bits)
{
    return reciprocal_root(bits, HIGH_WORD);
}

uint32_t sb_unit_sqrt(uint32_t bits)
{
    number x = take_apart(bits, SINGLE);
    if (x.kind == ZERO)
        return x.sign;
    if (x.kind == UNDEFINED || x.sign)
        return SB_UNIT_NAN;
    if (x.kind == UNBOUNDED)
        return INFINITE;
    return look_up(&sb_sqrt_table, root_position(x), x.exponent >> 1, SINGLE);
}

uint32_t sb_unit_ex2(uint32_t bits)
{
    number x = take_apart(bits, SINGLE);
    if (x.kind == UNDEFINED)
        return SB_UNIT_NAN;
    if (x.exponent >= 7)
        return x.sign ? 0 : INFINITE;
    int32_t power = fixed_point(x, FRACTION_BITS);
    // The unit negates by inverting the bits, which is one too low, unless the power is whole.
    if (x.sign)
        power = power & FRACTION_MASK ? ~power : -power;
    return look_up(&sb_ex2_table, power & FRACTION_MASK, power >> FRACTION_BITS, SINGLE);
}

uint32_t sb_unit_lg2(uint32_t bits)
{
    enum { POINT = 36 };
    number x = take_apart(bits, SINGLE);
    if (x.kind == ZERO)
        return SIGN | INFINITE;
    if (x.kind == UNDEFINED || x.sign)
        return SB_UNIT_NAN;
    if (x.kind == UNBOUNDED)
        return INFINITE;
    if (bits == ONE)
        return 0;
    int64_t sum = x.exponent * (INT64_C(1) << POINT);
    sum += interpolate(&sb_lg2_table, x.fraction) >> (sb_lg2_table.point - POINT);
    return sum < 0 ? SIGN | put_together(~sum, -POINT, SINGLE) : put_together(sum, -POINT, SINGLE);
}

// The sine of |x| turns and `quarters` quarter turns. Odd quadrants read the table backwards, by inverting the bits.
static inline uint32_t sine(number x, uint32_t quarters)
{
    uint32_t angle = fixed_point(x, FRACTION_BITS + 2), quadrant = (angle >> FRACTION_BITS) + quarters;
    uint32_t position = (quadrant & 1 ? ~angle : angle) & FRACTION_MASK;
    return (quadrant & 2 ? SIGN : 0) | look_up(&sb_sin_table, position, 0, SINGLE);
}

uint32_t sb_unit_sin(uint32_t turns)
{
    number x = take_apart(turns, SINGLE);
    return x.kind == UNBOUNDED || x.kind == UNDEFINED ? SB_UNIT_NAN : x.sign ^ sine(x, 0);
}

uint32_t sb_unit_cos(uint32_t turns)
{
    number x = take_apart(turns, SINGLE);
    return x.kind == UNBOUNDED || x.kind == UNDEFINED ? SB_UNIT_NAN : sine(x, 1);
}

uint32_t sb_unit_tanh(uint32_t bits)
{
    enum { LEAST_EXPONENT = -8, GREATEST_EXPONENT = 2 };
    static const struct {
        uint8_t first_row, row_bits;
    } binades[] = {{0, 0}, {1, 0}, {2, 0}, {3, 1}, {5, 1}, {7, 2}, {11, 2}, {15, 2}, {19, 3}, {27, 4}, {43, 3}};

    number x = take_apart(bits, SINGLE);
    if (x.kind == UNDEFINED)
        return SB_UNIT_NAN;
    if (x.exponent < LEAST_EXPONENT)
        return bits;
    if (x.exponent > GREATEST_EXPONENT)
        return x.sign | ONE;
    int binade = x.exponent - LEAST_EXPONENT;
    uint32_t within = x.fraction >> (FRACTION_BITS - X_BITS - binades[binade].row_bits);
    return x.sign | look_up(&sb_tanh_table, (binades[binade].first_row << X_BITS) + within, 0, SINGLE);
}
