// Finds what may be pointers in a launch's parameters or memory: any aligned word in the range where addresses lie.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Moves `*at` past the next such word and returns it; 0 at the end. Start with `*at` zero.
static inline uint64_t sb_next_pointer(const void *bytes, size_t size, size_t *at)
{
    const uint64_t lowest = UINT64_C(1) << 16, end = UINT64_C(1) << 48;
    for (uint64_t word = 0; *at + sizeof word <= size;) {
        memcpy(&word, (const char *)bytes + *at, sizeof word);
        *at += sizeof word;
        if (word - lowest < end - lowest)
            return word;
    }
    return 0;
}
