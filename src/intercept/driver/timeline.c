#include "intercept/driver/timeline.h"

static sb_handles spare;
static sb_timeline last = SB_RETIRED_TIMELINE;
static bool has_signal;

sb_timeline sb_timeline_take(void)
{
    return spare.count ? (sb_timeline)(uintptr_t)spare.items[--spare.count] : ++last;
}

void sb_timeline_release(sb_timeline timeline)
{
    sb_session_restart(sb_the_driver.session, timeline);
    sb_handles_add(&spare, (void *)(uintptr_t)timeline);
}

void sb_order_timelines(sb_timeline earlier, sb_timeline later)
{
    if (earlier != later)
        sb_session_order(sb_the_driver.session, earlier, later);
}

void sb_send_signal(sb_timeline timeline)
{
    sb_order_timelines(timeline, SB_CALLBACK_TIMELINE);
    has_signal = true;
}

void sb_receive_signals(void)
{
    if (has_signal)
        sb_order_timelines(SB_CALLBACK_TIMELINE, SB_SIGNAL_TIMELINE);
    has_signal = false;
}
