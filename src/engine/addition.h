// An atomic addition to global memory, for the ordinary values on which the card and the processor agree.
#pragma once

#include "base/bits.h"
#include "base/inline.h"
#include "semantics/formats.h"

static inline bool sb_is_quick_addition(sb_type type)
{
    return type == SB_TYPE_U32 || type == SB_TYPE_S32 || type == SB_TYPE_U64 || type == SB_TYPE_F32 ||
           type == SB_TYPE_F64;
}

// Returns false for a NaN or a subnormal float, which the card treats in its own way.
SB_ALWAYS_INLINE bool sb_quick_sum(uint64_t old, uint64_t term, sb_type type, uint64_t *sum)
{
    if (type == SB_TYPE_F64) {
        double value = sb_double_of_bits(old) + sb_double_of_bits(term);
        *sum = sb_bits_of_double(value);
        return !__builtin_isnan(value);
    }
    if (type != SB_TYPE_F32) {
        *sum = old + term;
        return true;
    }
    *sum = sb_bits_of_float(sb_float_of_bits((uint32_t)old) + sb_float_of_bits((uint32_t)term));
    return !sb_is_nan(*sum, type) && sb_flush(old, type) == old && sb_flush(term, type) == term &&
           sb_flush(*sum, type) == *sum;
}
