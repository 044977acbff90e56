// Numbers for the streams, events and graph branches whose order the session keeps.
#pragma once

#include "intercept/driver/state.h"

// These hold the work of destroyed streams. A wait for the device covers both; the legacy stream waits for the
// first.
enum { SB_RETIRED_BLOCKING_TIMELINE = SB_CARD_TIMELINE + 1, SB_RETIRED_TIMELINE };

sb_timeline sb_timeline_take(void);
void sb_timeline_release(sb_timeline timeline);
void sb_order_timelines(sb_timeline earlier, sb_timeline later);

// Called before a host function runs, since that may tell the host that earlier work is complete. This orders only the
// work that the host submits afterwards, not the rest of a graph, so it takes effect at the next sb_receive_signals.
void sb_send_signal(sb_timeline timeline);
void sb_receive_signals(void);
