// The first run finds narrowing in the kernels alone. Where the CPU code narrows alike, it is no difference.
#pragma once

#include "comparison/verdict.h"

// Removes those findings if the program's results agree far more closely than the narrowing would let them.
void sb_drop_shared_narrowing(const sb_inquiry *inquiry);
