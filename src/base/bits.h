// Floating-point numbers as their bits, and back.
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t sb_bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t sb_bits_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float sb_float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double sb_double_of_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// The low `count` bits set, for a count from 0 to 64.
static inline uint64_t sb_low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// The low `count` bits of `value` as a signed number, for a count from 1 to 64.
static inline int64_t sb_sign_extend(uint64_t value, unsigned count)
{
    return (int64_t)(value << (64 - count)) >> (64 - count);
}

// `alignment` is a power of two.
static inline uint64_t sb_align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & -alignment;
}
