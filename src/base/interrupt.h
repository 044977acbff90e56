// Lets a kernel stop in good order before a signal ends the process. Masking the signals would not do, since any other
// thread of the program could take them. A handler stands only between these two calls, and only for a signal that the
// program would not have survived: a stopped kernel has no right result, so one that the program handles lets the
// kernel run on, as on a card. One launch at a time.
#pragma once

#include "base/progress.h"

// Such a signal now sets the progress record's `interrupt`.
void sb_defer_signals(sb_progress *progress);

// Leaves the handlers as they were, and delivers the signal if one came.
void sb_deliver_signals(void);
