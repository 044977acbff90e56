#include "arrays/dtype.h"

#include "base/arena.h"
#include "base/bits.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const struct {
    char kind;
    uint8_t size;
    const char *names[6];
} types[] = {
    {'f', 8, {"float64", "f8", "double", "f64", "real64", "real*8"}},
    {'f', 4, {"float32", "f4", "float", "f32", "real32", "real*4"}},
    {'f', 2, {"float16", "f2", "half"}},
    {'V', 2, {"bfloat16", "V2", "bf16"}},
    {'c', 16, {"complex128", "c16", "complex*16"}},
    {'c', 8, {"complex64", "c8", "complex*8"}},
    {'d', 16, {"double-double"}},
    {'i', 8, {"int64", "i8", "i64", "long", "integer*8"}},
    {'i', 4, {"int32", "i4", "i32", "int", "integer*4"}},
    {'i', 2, {"int16", "i2", "i16", "short", "integer*2"}},
    {'i', 1, {"int8", "i1", "integer*1"}},
    {'u', 8, {"uint64", "u8", "u64"}},
    {'u', 4, {"uint32", "u4", "u32", "unsigned"}},
    {'u', 2, {"uint16", "u2", "u16"}},
    {'u', 1, {"uint8", "u1"}},
    {'b', 1, {"bool", "b1"}},
};

sb_dtype sb_dtype_named(const char *name)
{
    bool is_big_endian = *name == '>';
    name += *name && strchr("<>=|", *name);
    // NumPy's U is text, so the short codes keep their case.
    int (*compare)(const char *, const char *) = strlen(name) > 3 ? strcasecmp : strcmp;
    for (size_t i = 0; i < SB_COUNT(types); i++)
        for (size_t j = 0; j < SB_COUNT(types[i].names) && types[i].names[j]; j++)
            if (compare(name, types[i].names[j]) == 0)
                return (sb_dtype){types[i].kind, types[i].size, is_big_endian};
    return (sb_dtype){0};
}

const char *sb_dtype_name(sb_dtype type)
{
    for (size_t i = 0; i < SB_COUNT(types); i++)
        if (types[i].kind == type.kind && types[i].size == type.size)
            return types[i].names[0];
    return sb_is_string(type) ? "string" : "";
}

#define REVERSE_EACH(bits)                                                                                             \
    for (char *at = elements; at < end; at += (bits) / 8) {                                                            \
        uint##bits##_t word;                                                                                           \
        memcpy(&word, at, sizeof word);                                                                                \
        word = __builtin_bswap##bits(word);                                                                            \
        memcpy(at, &word, sizeof word);                                                                                \
    }

void sb_to_native_order(sb_dtype type, void *elements, size_t count)
{
    const char *end = (char *)elements + count * type.size;
    size_t width = type.kind == 'U'                       ? sizeof(uint32_t)
                   : type.kind == 'c' || type.kind == 'd' ? type.size / 2
                                                          : type.size;
    switch (type.is_big_endian && type.kind != 'S' ? width : 1) {
    case 2: REVERSE_EACH(16) break;
    case 4: REVERSE_EACH(32) break;
    case 8: REVERSE_EACH(64) break;
    default: break;
    }
}

sb_dtype sb_part_type(sb_dtype type)
{
    return type.kind == 'c' ? (sb_dtype){'f', type.size / 2, type.is_big_endian} : type;
}

// A half's exponent and fraction, placed in a double's, are its value times 2^-1008.
static inline double from_half(uint16_t bits)
{
    enum { SIGN = 0x8000, INFINITE = 0x7C00, SHIFT = 42 };
    uint64_t magnitude = bits & (SIGN - 1), sign = (uint64_t)(bits & SIGN) << 48;
    if (magnitude >= INFINITE)
        return sb_double_of_bits(sign | sb_bits_of_double(INFINITY) | magnitude << SHIFT);
    return sb_double_of_bits(sign | magnitude << SHIFT) * 0x1p1008;
}

static inline double from_bfloat(uint16_t bits)
{
    return sb_float_of_bits((uint32_t)bits << 16);
}

typedef struct double_double {
    double hi, lo;
} double_double;

static inline double high_part(double_double number)
{
    return number.hi;
}

#define CONVERT(kind, type, conversion)                                                                                \
    case (kind) << 8 | sizeof(type):                                                                                   \
        for (size_t i = 0; i < count; i++)                                                                             \
            values[i] = conversion(((const type *)numbers)[i]);                                                        \
        break

__attribute__((target_clones("avx2", "default"))) static const double *convert(sb_dtype type, const void *numbers,
                                                                               size_t count, double *values)
{
    switch (type.kind << 8 | type.size) {
        CONVERT('f', float, (double));
        CONVERT('f', uint16_t, from_half);
        CONVERT('V', uint16_t, from_bfloat);
        CONVERT('d', double_double, high_part);
        CONVERT('i', int64_t, (double));
        CONVERT('i', int32_t, (double));
        CONVERT('i', int16_t, (double));
        CONVERT('i', int8_t, (double));
        CONVERT('u', uint64_t, (double));
        CONVERT('u', uint32_t, (double));
        CONVERT('u', uint16_t, (double));
        CONVERT('u', uint8_t, (double));
        CONVERT('b', uint8_t, !!);
    default: return numbers;
    }

    return values;
}

const double *sb_as_doubles(sb_dtype type, const void *numbers, size_t count, double *values, bool *is_exact)
{
    const double *converted = convert(type, numbers, count, values);
    bool is_long = type.kind == 'd';
    for (size_t i = 0; type.size == sizeof(int64_t) && type.kind != 'f' && i < count; i++)
        is_long |= fabs(values[i]) >= 0x1p53;
    *is_exact &= !is_long;
    return converted;
}

double sb_rest_of(sb_dtype type, const void *numbers, size_t index)
{
    if (type.kind == 'd') {
        double_double number = ((const double_double *)numbers)[index];
        return isfinite(number.hi) ? number.lo : 0;
    }
    if (type.size != sizeof(int64_t) || type.kind == 'f')
        return 0;
    long double exact =
        type.kind == 'i' ? (long double)((const int64_t *)numbers)[index] : ((const uint64_t *)numbers)[index];
    return (double)(exact - (double)exact);
}
