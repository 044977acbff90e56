// Where a pair lies, for people and for programs. Indices count from 0, and lines from 1.
#pragma once

#include "arrays/tally.h"

#include <jansson.h>

// "[3, 4]", or "[3].imag".
const char *sb_element_words(sb_arena *arena, const sb_tally *tally, uint64_t index);

// A new object with the pair's place, values and distance.
json_t *sb_pair_json(sb_arena *arena, const sb_tally *tally, const sb_value_pair *pair);
