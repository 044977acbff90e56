// The floating-point formats. A double holds any of their values exactly, so an operation on a narrower format widens
// its operands, computes a double that rounds as the exact result would, and rounds that once, in integer arithmetic.
#pragma once

#include "base/bits.h"
#include "ptx/form.h"

typedef struct sb_format {
    int fraction_bits;
    int least_exponent; // of a normal number
    uint64_t sign;      // the bit; all the bits below it make the card's own NaN
    uint64_t largest;   // the bits of the largest finite number
    bool has_infinity;  // if so, it follows `largest`
} sb_format;

// A packed type gives the format of its elements. A tf32 is its 19 bits alone.
static inline sb_format sb_format_of(sb_type type)
{
    switch (type) {
    case SB_TYPE_E4M3X2: return (sb_format){3, -6, 0x80, 0x7e, false};
    case SB_TYPE_E5M2X2: return (sb_format){2, -14, 0x80, 0x7b, true};
    case SB_TYPE_F16:
    case SB_TYPE_F16X2: return (sb_format){10, -14, 0x8000, 0x7bff, true};
    case SB_TYPE_BF16:
    case SB_TYPE_BF16X2: return (sb_format){7, -126, 0x8000, 0x7f7f, true};
    case SB_TYPE_TF32: return (sb_format){10, -126, 0x40000, 0x3fbff, true};
    case SB_TYPE_F64: return (sb_format){52, -1022, 0x8000000000000000, 0x7fefffffffffffff, true};
    default: return (sb_format){23, -126, 0x80000000, 0x7f7fffff, true};
    }
}

static inline bool sb_is_nan(uint64_t bits, sb_type type)
{
    sb_format format = sb_format_of(type);
    return (bits & (format.sign - 1)) > format.largest + format.has_infinity;
}

static inline uint64_t sb_canonical_nan(sb_type type)
{
    return sb_format_of(type).sign - 1;
}

// The bit that makes an f64 NaN quiet, and the NaN that an invalid f64 operation gives.
#define SB_QUIET_DOUBLE UINT64_C(0x0008000000000000)
#define SB_INVALID_DOUBLE UINT64_C(0xfff8000000000000)

// A subnormal number becomes a zero of its sign.
static inline uint64_t sb_flush(uint64_t bits, sb_type type)
{
    sb_format format = sb_format_of(type);
    return (bits & (format.sign - 1)) >> format.fraction_bits ? bits : bits & format.sign;
}

// Exact, but for a NaN's payload.
double sb_widen_from(uint64_t bits, sb_type type);

// An operand's value, flushed if the form has .ftz.
static inline double sb_read_float(const sb_form *form, uint64_t bits, sb_type type)
{
    if (sb_has(form, SB_FLAG_FTZ))
        bits = sb_flush(bits, type);
    return type == SB_TYPE_F32 ? sb_float_of_bits((uint32_t)bits) : sb_widen_from(bits, type);
}

// Rounds to a format narrower than f64, and any NaN to the canonical one. With `flush`, a result that would lie below
// the least normal number even if the exponent had no bound becomes zero.
uint64_t sb_narrow_to(double value, sb_type type, sb_modifier rounding, bool flush);

// Applies the form's .sat, .relu and .satfinite to a result.
uint64_t sb_limit(const sb_form *form, uint64_t bits, sb_type type);
