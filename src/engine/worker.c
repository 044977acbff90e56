#include "engine/worker.h"

#include <string.h>

enum { REPEATS_OF_A_SPIN = 3 };

void sb_stop(sb_warp *warp, const sb_step *step, unsigned lane, sb_result_code status, const char *format, ...)
{
    sb_worker *worker = sb_state_of(warp)->worker;
    worker->failed_step = step;
    worker->failed_block = warp->block;
    worker->failed_thread = sb_thread_of(warp, lane);
    sb_error error;
    va_list arguments;
    va_start(arguments, format);
    sb_vfail(&error, status, format, arguments);
    va_end(arguments);
    sb_raise(status, "%s", error.message);
}

bool sb_is_spinning(const sb_worker *worker)
{
    return worker->repeats >= REPEATS_OF_A_SPIN;
}

void sb_note_poll(sb_worker *worker, uint64_t fingerprint)
{
    bool seen = false;
    for (unsigned i = 0; i < SB_POLLS_KEPT; i++)
        seen |= worker->polls[i] == fingerprint;
    if (!seen)
        worker->polls[worker->poll_count++ % SB_POLLS_KEPT] = fingerprint;
    worker->repeats = seen && worker->stores == worker->stores_at_poll ? worker->repeats + 1 : 0;
    worker->stores_at_poll = worker->stores;
    worker->polls_made++;
    worker->may_be_waiting |= seen;
    if (sb_is_spinning(worker))
        worker->next_check = 0;
}

void sb_forget_windows(sb_worker *worker)
{
    memset(worker->windows, 0, worker->launch->program->step_count * sizeof *worker->windows);
}
