// An outcome as one entry of the JSON report, sentences included.
#pragma once

#include "diff/outcome.h"

#include <jansson.h>

// Each oddity's key under "mismatches".
extern const char *const sb_oddity_keys[SB_ODDITY_COUNT];

// A new object. Raises.
json_t *sb_describe_outcome(sb_arena *arena, const sb_diff_outcome *outcome);

// hints.c

// A new list of objects with a "pattern" and a "message", for an outcome that has a tally. Raises.
json_t *sb_hints_for(sb_arena *arena, const sb_diff_outcome *outcome);

// element.c

// "[3, 4]", or "[3].imag".
const char *sb_element_words(sb_arena *arena, const sb_tally *tally, uint64_t index);

// A new object with the pair's place, values and distance.
json_t *sb_pair_json(sb_arena *arena, const sb_tally *tally, const sb_value_pair *pair);
