// Tells the session what an OpenACC or OpenMP region does with the host's data. The relay shares this.
#pragma once

#include "frontend/debug/outlined.h"
#include "intercept/driver/state.h"

// Before the region's launch, once the session holds its table. The caller holds the lock.
void sb_note_region_data(const sb_outlined *region, const sb_request *request);
