// Bytes that can be read only in order, and the temporary file that lifts that limit.
#pragma once

#include "base/arena.h"

typedef struct sb_stream {
    size_t (*pull)(void *state, void *bytes, size_t size); // gives 0 at the end; raises
    void *state;
} sb_stream;

// A nameless file under TMPDIR, for a copy of the file `name`. Raises.
int sb_nameless_file(sb_arena *arena, const char *name);

// Copies the rest of the stream into such a file. The caller closes `descriptor`, which is set before
// anything can raise.
void sb_spool(sb_arena *arena, sb_stream stream, const char *name, int *descriptor);
