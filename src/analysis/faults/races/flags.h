// Any place that a strong access reaches may be a flag: writes publish the writer's releases there, and reads observe
// them.
#pragma once

#include "analysis/faults/races/agents.h"
#include "engine/observer.h"

typedef struct sb_flags {
    sb_causality *graph;
    uint64_t grid_barrier; // the address of a cooperative launch's
    sb_map by_place;
    unsigned sizes;      // of the accesses that have published, as a set of bits
    bool has_handshakes; // a release has been observed, other than at a grid's barrier or an mbarrier
    bool has_locks;
} sb_flags;

// The lanes of an access that write. A compare-and-swap that fails does not.
sb_lanes sb_writing_lanes(const sb_warp *warp, const sb_access *access);

// For a strong access. `fence` is the one that it implies if it releases, or NULL.
void sb_flags_access(sb_flags *flags, sb_agents *agents, const sb_warp *warp, const sb_access *access,
                     const sb_fence *fence);
