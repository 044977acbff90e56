// A table from names, or any other bytes, to pointers. It lives in an arena, and NULL is an empty one.
#pragma once

#include "base/arena.h"

typedef struct sb_names sb_names;

// Returns NULL for a key that is not there.
void *sb_names_find(sb_names *names, const void *key, size_t length);

// Adds or replaces. The key must last as long as the table.
void sb_names_set(sb_arena *arena, sb_names **names, const void *key, size_t length, void *value);
