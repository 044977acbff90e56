// Lets a kernel stop cleanly before a signal ends the process. Masking the signals would not work, since any other
// thread of the program could take them. A handler is installed only between these two calls, and only for a signal
// that would have ended the program. If the program handles a signal itself, the kernel runs on, as on a card, because
// a stopped kernel has no valid result. Only one launch may use this at a time.
#pragma once

#include "base/progress.h"

// Such a signal now sets the progress record's `interrupt`.
void sb_defer_signals(sb_progress *progress);

// Restores the handlers, and delivers the signal if one came.
void sb_deliver_signals(void);
