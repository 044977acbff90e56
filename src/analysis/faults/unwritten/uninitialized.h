// Checks a launch for undefined values, and follows them through registers, shuffles and memory until they reach an
// address, a branch or a result.
#pragma once

#include "analysis/faults/unwritten/contents.h"

extern const sb_check sb_uninitialized_check;
