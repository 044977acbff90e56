// The file that holds one launch, as docs/formats.md describes it. Its functions raise.
#pragma once

#include "base/output.h"
#include "kernels/request.h"

#include <jansson.h>

#define SB_CAPTURE_MARK "samebits capture "

enum { SB_CAPTURE_FORMAT = 1 };
#define SB_LARGEST_CAPTURE ((size_t)4 << 30) // before compression

typedef struct sb_buffer {
    uint64_t address;
    size_t size;
    sb_memory_kind kind;
    const char *variable;   // its name in the PTX, if it is one of the module's variables
    const uint8_t *bytes;   // NULL if it has been freed
    const uint8_t *written; // a bit for each byte, the lowest first; NULL if all have been written
    sb_place allocated_at, freed_at;
} sb_buffer;

static inline bool sb_is_written(const sb_buffer *buffer, size_t at)
{
    return !buffer->written || buffer->written[at / 8] >> at % 8 & 1;
}

// One launch, with all that it needs.
typedef struct sb_standalone {
    sb_sources sources;
    const char *entry;     // the kernel's name in the PTX
    sb_request request;    // all but its `kernel`
    size_t parameter_size; // of request.parameters
    SB_LIST(sb_buffer) buffers;
} sb_standalone;

typedef struct sb_quotation {
    sb_place place;
    const char *text;
} sb_quotation;

typedef struct sb_capture {
    sb_standalone launch;
    int gpu;
    SB_LIST(sb_quotation) quotations; // the source lines that a finding could show
} sb_capture;

extern const sb_output_kind sb_capture_output;

void sb_capture_write(sb_arena *arena, const sb_capture *capture, const char *path);

// Trusts nothing in the file. The result belongs to `arena`.
sb_capture sb_capture_read(sb_arena *arena, const char *path);

// The names that the file gives to kinds of memory and to types; NULL past the last.
const char *sb_capture_kind_name(unsigned kind);
const char *sb_capture_type_name(unsigned type);
