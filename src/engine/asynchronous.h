// Asynchronous copies, and the barriers in shared memory (mbarrier) that threads wait for them with. A copy may
// complete at any time before its wait, so it completes at once.
#pragma once

#include "engine/emit.h"

void sb_lower_copy(sb_emitter *emitter);
void sb_lower_bulk_copy(sb_emitter *emitter);
void sb_lower_mbarrier(sb_emitter *emitter);
