// Compares one array of each file, or one text.
#pragma once

#include "arrays/arrays.h"
#include "diff/outcome.h"

// Set the first two.
typedef struct sb_array_pair {
    const sb_arrays *files; // both
    const sb_member *members[2];
    sb_arena arena; // the outcome lies here too
    sb_stored arrays[2];
} sb_array_pair;

// Raises.
void sb_compare_pair(sb_array_pair *pair, sb_diff_outcome *outcome);

// After this it can serve for other members.
void sb_release_pair(sb_array_pair *pair);

// walk.c

// Whether the two put some element in different places.
bool sb_orders_differ(const sb_layout *one, const sb_layout *other);

// Indices are places in the first array's file. Raises.
void sb_walk_arrays(sb_arena *arena, sb_stored arrays[2], sb_tally *tally);

// strings.c

// They have one shape. Raises.
void sb_compare_strings(sb_arena *arena, sb_stored arrays[2], sb_diff_outcome *outcome);

// texts.c

void sb_compare_texts(sb_arena *arena, const sb_file *const files[2], sb_diff_outcome *outcome);

// The text is on side `side`, which is 0 or 1.
void sb_compare_text_with_array(sb_arena *arena, const sb_file *file, int side, sb_stored *array,
                                sb_diff_outcome *outcome);

// misread.c

// What the first side's numbers seem to be instead of `type`, as words for a message; or NULL.
const char *sb_likelier_type(const sb_tally *tally, sb_dtype type);
