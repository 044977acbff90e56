// Rules that leave findings out: CAUSE[:KERNEL][@[FILE:]LINE]. KERNEL and FILE are shell patterns. All of these raise.
#pragma once

#include "base/arena.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct sb_suppression {
    const char *text;
    unsigned causes;
    const char *kernel, *file; // NULL for any
    int line;                  // 0 for any
    bool used;
} sb_suppression;

typedef SB_LIST(sb_suppression) sb_suppressions;

// A bit for each sb_cause that a cause's name, a class's, or "*" stands for.
unsigned sb_causes_named(sb_arena *arena, const char *name);

void sb_add_suppression(sb_arena *arena, sb_suppressions *rules, const char *text);

// A rule on each line; # starts a comment.
void sb_read_suppressions(sb_arena *arena, sb_suppressions *rules, const char *path);

// Marks the rules that match as used.
bool sb_is_suppressed(sb_suppressions rules, const json_t *entry);
