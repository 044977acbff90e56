// The files that --json, --html and --capture write. Each replaces only an earlier file of its own kind, so that a slip
// on the command line, such as `--html r*.npy`, costs the user nothing. These raise.
#pragma once

#include "base/arena.h"

#include <stdio.h>

typedef struct sb_output_kind {
    const char *option, *noun;
    const char *openings[2]; // every such file, of any release, begins with one of these
} sb_output_kind;

// Refuses a path that cannot be written, or an existing file that is neither empty nor an earlier output of this kind.
// Call it before any work is done.
void sb_check_output(sb_arena *arena, const sb_output_kind *kind, const char *path);

// Refuses an output that is the same file as `other`, which the message calls `role`. Either may be NULL.
void sb_keep_apart(sb_arena *arena, const char *output, const char *other, const char *role);

// As sb_save_whole, but first looks at the file again, since the program may have written it meanwhile.
void sb_save_output(const sb_output_kind *kind, const char *path, void (*write)(FILE *out, void *context),
                    void *context);
