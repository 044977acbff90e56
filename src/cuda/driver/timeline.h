// Numbers for the streams, events and graph branches whose order the session keeps.
#pragma once

#include "cuda/driver/state.h"

// Holds the work of destroyed streams, which only a wait for the whole device still covers.
enum { SB_RETIRED_TIMELINE = SB_HOST_TIMELINE + 1 };

sb_timeline sb_timeline_take(void);
void sb_timeline_release(sb_timeline timeline);
void sb_order(sb_timeline earlier, sb_timeline later);
