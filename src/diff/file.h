// One of the two files: opened, mapped into memory, and told apart by its contents.
#pragma once

#include "diff/options.h"
#include "diff/records.h"
#include "diff/signature.h"

typedef struct sb_file {
    const sb_file_options *options;
    const char *name;
    sb_file_format format;
    const sb_signature *signature; // of the format that this .npz was made from, or NULL
    int descriptor;    // of a temporary copy, if the file was a pipe, compressed, UTF-16 or in another format
    const char *bytes; // followed by a zero; NULL if the file is not open
    uint64_t size;
    sb_framing framing;
} sb_file;

// Raises, after which the file must still be closed. So may one that is all zeros but for a negative descriptor.
void sb_open_file(sb_arena *arena, const sb_file_options *options, sb_file *file);
void sb_close_file(sb_file *file);
