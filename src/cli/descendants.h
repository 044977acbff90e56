// The command's descendants: compilers, the program and its children. They are recognized by an environment variable
// that each inherits, since an orphan is no longer in the process tree.
#pragma once

// Marks all processes started from now on, and starts a watchdog. Should the command be killed, the watchdog kills them
// and removes `folder`. Raises.
void sb_watch_descendants(const char *folder);

// Stops the watchdog on a normal exit, so that whatever the program has left running may stay.
void sb_release_descendants(void);

void sb_signal_descendants(int signal);
