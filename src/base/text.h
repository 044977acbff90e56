// String functions that the C library lacks.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct sb_slice {
    const char *bytes;
    size_t length;
} sb_slice;

static inline bool sb_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool sb_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

// Moves `text` past `start`, if it starts so. Returns whether it did.
static inline bool sb_skip(const char **text, const char *start)
{
    bool starts = sb_starts_with(*text, start);
    *text += starts ? strlen(start) : 0;
    return starts;
}

// The ending of a regular noun.
static inline const char *sb_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
