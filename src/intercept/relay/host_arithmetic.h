// Detects host arithmetic that a preloaded library cannot change. The caller holds the lock.
#pragma once

// Adds a note to the report if this thread flushes subnormals, or if the compiler contracted host code in the file that
// holds `image` (in the program itself, if no file does).
void sb_check_host(const void *image);
