// The words for what a kernel may still do otherwise than a CPU.
#pragma once

#include "base/system.h"

// `left` has the bits of transform/agree/arithmetic.h, and `math` the functions that stay the card's. Raises.
sb_words sb_word_unsettled(sb_arena *arena, const char *kernel, unsigned left, sb_words math);

// For a kernel that ran as it was: because of `failure`, or with none because it has no PTX. Raises.
const char *sb_word_unchanged(sb_arena *arena, const char *kernel, const char *failure);

// For vendors' kernels; for those that came from no known module; for a run with launches; and for one with none.
extern const char sb_vendors_unchanged[], sb_strangers_unknown[], sb_races_unsettled[], sb_nothing_launched[];
