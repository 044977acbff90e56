// The trials of an approximate instruction, shared by the card (tools/fit_approximate/card.cu) and by the test that
// replays them. A trial is a 32-bit number that chooses the operands; a hash is the sum of its trials' digests.
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define ON_BOTH static inline __host__ __device__
#else
#define ON_BOTH static inline
#endif

// A block is consecutive trials: for f32, one binade. The sample is scattered over all of them, and holds every half.
enum { BLOCK_TRIALS = 1 << 23, SAMPLE_TRIALS = 1 << 21 };

typedef enum operands { HALF, WORD, HIGH_WORD, DOUBLE, PAIR } operands;

ON_BOTH uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 29) * UINT64_C(0xd1342543de82ef95);
    return x ^ x >> 32;
}

// A random field of `width` bits that, half of the time, lies within 4 of an end or of the middle of its range.
ON_BOTH uint64_t edgy_field(uint64_t seed, unsigned width)
{
    uint64_t random = scramble(seed), near_zero = (random >> 2 & 7) - 4;
    uint64_t field = random & 1 ? random >> 8 : near_zero + ((random >> 1 & 1) << (width - 1));
    return field & ((UINT64_C(1) << width) - 1);
}

ON_BOTH uint64_t edgy_number(uint64_t seed, unsigned exponent_bits, unsigned fraction_bits)
{
    uint64_t sign = scramble(3 * seed + 1) & 1, exponent = edgy_field(3 * seed + 2, exponent_bits);
    return (sign << exponent_bits | exponent) << fraction_bits | edgy_field(3 * seed + 3, fraction_bits);
}

// The sample starts with every f32 exponent and sign around a fraction of zero, where the special cases are.
ON_BOTH uint32_t sample_trial(uint32_t number)
{
    return number < 4096 ? (number >> 3 << 23) + (number & 7) - 4 : number * UINT32_C(0x9e3779b1);
}

// A PAIR has its first operand in the low word.
ON_BOTH uint64_t operands_of_trial(operands kind, uint32_t trial)
{
    uint64_t wide = trial;
    switch (kind) {
    case HALF: return wide & 0xffff;
    case HIGH_WORD: return wide << 32 | (trial & 1 ? scramble(wide) >> 32 : 0);
    case DOUBLE: return edgy_number(wide, 11, 52);
    case PAIR: return edgy_number(2 * wide, 8, 23) | edgy_number(2 * wide + 1, 8, 23) << 32;
    default: return wide;
    }
}

ON_BOTH uint64_t digest(uint32_t trial, uint64_t result)
{
    return scramble(result + trial * UINT64_C(0xa0761d6478bd642f));
}
