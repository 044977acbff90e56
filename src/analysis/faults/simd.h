// The lanes of a warp that runs OpenMP code repeat each other's accesses outside simd loops, so the race check takes
// them for one thread. This finds the one race among them that is certain: a store by which they write different values
// to the same place.
#pragma once

#include "analysis/common/watch.h"

typedef struct sb_simd {
    sb_observer observer;
    sb_watch *watch;
    sb_place place; // the user's latest line, for a store in a library
    bool is_reported;
} sb_simd;

void sb_simd_begin(sb_simd *simd, sb_watch *watch);
