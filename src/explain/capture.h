// The file that holds one launch, as docs/capture.md describes it. Both functions raise.
#pragma once

#include "explain/standalone.h"

#include <jansson.h>

#define SB_CAPTURE_MARK "samebits capture "

enum { SB_CAPTURE_FORMAT = 1 };
#define SB_LARGEST_CAPTURE ((size_t)4 << 30) // before compression

typedef struct sb_quotation {
    sb_place place;
    const char *text;
} sb_quotation;

typedef struct sb_capture {
    sb_standalone launch;
    int gpu;
    SB_LIST(sb_quotation) quotations; // the source lines that a finding could show
} sb_capture;

void sb_capture_write(sb_arena *arena, const sb_capture *capture, const char *path);

// Trusts nothing in the file. The result belongs to `arena`.
sb_capture sb_capture_read(sb_arena *arena, const char *path);

// The names that the file gives to kinds of memory and to types; NULL past the last.
const char *sb_capture_kind_name(unsigned kind);
const char *sb_capture_type_name(unsigned type);
