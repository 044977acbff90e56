// Reading operands by their type: integers of either signedness, and the two elements of a packed pair.
#pragma once

#include "base/bits.h"
#include "semantics/semantics.h"

// Wide enough for any integer operand, and for any sum or difference of two.
typedef __int128 sb_wide_integer;

static inline bool sb_is_signed(sb_type type)
{
    return sb_kind_of(type) == SB_KIND_SIGNED;
}

static inline sb_wide_integer sb_integer_of(uint64_t bits, sb_type type)
{
    return sb_is_signed(type) ? (sb_wide_integer)sb_sign_extend(bits, sb_type_bits(type)) : (sb_wide_integer)bits;
}

// The nearest number that an integer type can hold.
static inline uint64_t sb_clamp_integer(sb_wide_integer value, sb_type type)
{
    sb_wide_integer most = sb_low_bits(sb_type_bits(type) - sb_is_signed(type));
    sb_wide_integer least = sb_is_signed(type) ? -most - 1 : 0;
    return (uint64_t)(value < least ? least : value > most ? most : value);
}

// The type of a pair's elements; any other type is its own element.
static inline sb_type sb_element_of(sb_type type)
{
    switch (type) {
    case SB_TYPE_U16X2: return SB_TYPE_U16;
    case SB_TYPE_S16X2: return SB_TYPE_S16;
    case SB_TYPE_F16X2: return SB_TYPE_F16;
    case SB_TYPE_BF16X2: return SB_TYPE_BF16;
    case SB_TYPE_F32X2: return SB_TYPE_F32;
    default: return type;
    }
}

// Applies the evaluator of one element to both elements of the first `count` sources.
static inline uint64_t sb_both_elements(sb_evaluator *evaluate, const sb_form *form, const uint64_t *in, unsigned count)
{
    sb_form element = *form;
    element.type = sb_element_of(form->type);
    unsigned width = sb_type_bits(element.type);
    uint64_t mask = sb_low_bits(width), low[SB_MOST_SOURCES] = {0}, high[SB_MOST_SOURCES] = {0};
    for (unsigned i = 0; i < count; i++) {
        low[i] = in[i] & mask;
        high[i] = in[i] >> width;
    }
    return (evaluate(&element, low) & mask) | evaluate(&element, high) << width;
}
