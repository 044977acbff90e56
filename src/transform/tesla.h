// Single precision as the Tesla generation (sm_13) did it: a truncating multiply-add, and no subnormals.
#pragma once

#include "ptx/ir.h"

// Rewrites the function in place, after sb_fuse. Raises.
void sb_tesla(sb_function *function);
