// How undefined bits pass through the registers of a warp.
#pragma once

#include "analysis/faults/unwritten/origins.h"

// One slot's undefined bits, and where they came from. Entries for lanes outside `lanes` mean nothing.
typedef struct sb_taint {
    sb_lanes lanes;
    sb_state states[SB_LANES];
    uint64_t bits[SB_LANES];
} sb_taint;

static inline void sb_taint_lane(sb_taint *taint, unsigned lane, sb_state state, uint64_t bits)
{
    taint->lanes |= (sb_lanes)(bits != 0) << lane;
    taint->states[lane] = state;
    taint->bits[lane] = bits;
}

// Fills `result` for `lanes` of a step that computes, in each of which some source is tainted. A source that is clean
// in all lanes may be NULL.
void sb_taint_compute(sb_taint *result, const sb_warp *warp, const sb_step *step, sb_lanes lanes,
                      const sb_taint *const sources[SB_MOST_SOURCES]);
