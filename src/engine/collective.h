// Operations in which the lanes of a warp meet: shfl, vote, match, redux, elect and bar.warp.sync.
#pragma once

#include "engine/worker.h"

// The lanes that `lanes` name in their masks at this step.
sb_lanes sb_named_lanes(const sb_warp *warp, const sb_step *step, sb_lanes lanes);

// Carries out the operation at which these groups have met, and writes its results.
void sb_perform_collective(sb_warp_state *warp, const sb_group *groups, unsigned count);
