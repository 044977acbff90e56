// Hashes that are the same in every process and release. They are no defence against chosen input.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SB_EMPTY_HASH UINT64_C(0xcbf29ce484222325)

// 2^64 over the golden ratio. A product with it spreads a word's bits over the top ones, for a quick index or tag.
#define SB_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

// FNV-1a: continues `hash` over more bytes.
static inline uint64_t sb_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

// Adds one word to a hash.
static inline uint64_t sb_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * SB_GOLDEN_RATIO;
    return hash ^ hash >> 32;
}
