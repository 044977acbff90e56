// The processes that the command has started, and those that they have: compilers, the program and its children. They
// are known by a variable that each inherits, since one whose parent has died is no longer in the process tree.
#pragma once

// Marks all processes started from now on, and starts a watchdog. Should the command be killed, the watchdog kills them
// and removes `folder`. Raises.
void sb_watch_descendants(const char *folder);

// The command is ending in good order, so whatever the program has left running may stay.
void sb_release_descendants(void);

void sb_signal_descendants(int signal);
