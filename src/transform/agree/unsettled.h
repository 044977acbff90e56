// Messages about what may still differ between a kernel and the CPU.
#pragma once

#include "base/system.h"

// `left` has the bits of transform/agree/arithmetic.h, and `math` the functions that stay the card's. Raises.
sb_words sb_word_unsettled(sb_arena *arena, const char *kernel, unsigned left, sb_words math);

// For a kernel that ran unchanged because of `failure`, or, if that is NULL, because it has no PTX. Raises.
const char *sb_word_unchanged(sb_arena *arena, const char *kernel, const char *failure);

// In order: for vendors' kernels, for kernels from no known module, for any run with launches, and for a run with none.
extern const char sb_vendors_unchanged[], sb_strangers_unknown[], sb_races_unsettled[], sb_nothing_launched[];
