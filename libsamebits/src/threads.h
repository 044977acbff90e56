// Shares work among threads that last for one call.
#pragma once

#include <samebits/arithmetic.h>

// How many threads are worth starting for this many elements.
int sb_threads_for(sb_int64 elements);

// Does items `first` up to `end`. No two calls at a time have the same `thread`, which is below the number asked for.
typedef void sb_task(void *context, int thread, sb_int64 first, sb_int64 end);

// Does items 0 up to `count`, in the default floating-point environment, and leaves the caller's as it was. Threads
// that cannot be started leave their share to the others.
void sb_share(int threads, sb_int64 count, sb_task *task, void *context);
