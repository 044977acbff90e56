// What the host's side of a program does that no preloaded library can change. The caller holds the lock.
#pragma once

// Has the report say so if this thread flushes subnormals, or if the compiler has fused the host code of the file that
// holds `image`; of the program itself, if no file does.
void sb_check_host(const void *image);
