// --expect: pairs each array in a file with the nearest download that has as many elements. Functions here raise.
#pragma once

#include "base/words.h"
#include "comparison/evidence.h"

typedef struct sb_expected {
    sb_pair pair;
    sb_alignment alignment;
} sb_expected;

typedef SB_LIST(sb_expected) sb_expectations;

// Gives one pair at least. `unpaired` gets the names of the file's other arrays.
sb_expectations sb_pair_expected(sb_arena *arena, const char *path, const sb_downloads *downloads, sb_words *unpaired);
