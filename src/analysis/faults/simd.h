// The lanes of a warp that runs OpenMP code repeat each other's accesses outside simd loops, so the race check takes
// them for one thread. This finds the one race among them that is certain: a store by which they write different values
// to the same place.
#pragma once

#include "analysis/common/watch.h"

extern const sb_check sb_simd_check;
