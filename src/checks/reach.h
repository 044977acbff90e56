// How far a kernel's thread indices reach in one launch, against the bounds that its code tests them with.
#pragma once

#include "engine/engine.h"

typedef struct sb_shortage {
    unsigned axis;           // 0 for x
    uint64_t reached, bound; // the index stays below the first, and the test lets it go up to the second
    bool is_offset;          // a parameter is added to the index, as when a job is launched in pieces
    sb_place place;          // of the test
} sb_shortage;

// Whether some index falls short of every bound that it is tested against, and no loop takes it further.
bool sb_find_shortage(sb_arena *arena, const sb_launch *launch, sb_shortage *shortage);
