// Two programs may write the same numbers in ways that do not pair off in order. Functions here replace a text by one
// that does, and add a note that says how. They raise.
#pragma once

#include "base/words.h"
#include "diff/scanner.h"

// Matches keys and named columns by name.
void sb_match_names(sb_arena *arena, sb_text texts[2], sb_words *notes);

// These look for a reading that makes the counts of numbers equal: with NA and empty cells as NaN, or without an index
// column or a header of numbers. Against an array, a table's title may go too. False if there is none, other than the
// plain one.
bool sb_fit_texts(sb_arena *arena, sb_text texts[2], sb_words *notes);
// `found` is the plain reading's count.
bool sb_fit_text(sb_arena *arena, sb_text *text, uint64_t found, uint64_t count, sb_words *notes);

// keys.c

// If both texts are of that kind, and their keys come in different orders, replaces them by copies with the keys
// sorted, and gives true. jansson would refuse NaN, and lose the numbers' lines and spelling. Raises.
bool sb_sort_keys(sb_arena *arena, sb_text texts[2]);
