// Bytes that can be read only in order: a part of a file, or what it inflates to. Functions here raise.
#pragma once

#include "base/arena.h"

typedef struct sb_stream {
    size_t (*pull)(void *state, void *bytes, size_t size); // gives 0 at the end; raises
    void *state;
} sb_stream;

typedef enum sb_compression { SB_UNCOMPRESSED, SB_DEFLATE, SB_GZIP } sb_compression;

// Reads `size` bytes from `offset`, and decompresses them. It gives less than is asked only at the end. `damaged` is
// the message to raise if they are not all there, or are not valid.
sb_stream sb_stream_from(sb_arena *arena, int descriptor, uint64_t offset, uint64_t size, sb_compression compression,
                         const char *damaged);

// A nameless file under TMPDIR, for a copy of the file `name`.
int sb_nameless_file(sb_arena *arena, const char *name);

// Copies the rest of the stream into such a file. The caller closes `descriptor`, which is set before
// anything can raise.
void sb_spool(sb_arena *arena, sb_stream stream, const char *name, int *descriptor);
