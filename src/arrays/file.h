// A file of results, mapped into memory. Its format is detected from its contents.
#pragma once

#include "arrays/layout.h"
#include "arrays/records.h"
#include "arrays/signature.h"

typedef enum sb_file_format {
    SB_FORMAT_UNKNOWN,
    SB_FORMAT_TEXT,
    SB_FORMAT_RAW,
    SB_FORMAT_FORTRAN,
    SB_FORMAT_NPY,
    SB_FORMAT_NPZ,
} sb_file_format;

// What the user has said of one file. All but the path may be zero.
typedef struct sb_file_options {
    const char *path, *label;
    const char *array; // the one to compare, of those that the file holds
    sb_file_format format;
    sb_dtype type;
    char order;   // C or F
    char decimal; // a point or a comma
    uint64_t skip;
} sb_file_options;

typedef struct sb_file {
    const sb_file_options *options;
    const char *name;
    sb_file_format format;
    const sb_signature *signature; // of the format that this .npz was made from, or NULL
    int descriptor;    // of a temporary copy, if the file was a pipe, compressed, UTF-16 or in another format
    int next_copy;     // the one being made
    const char *bytes; // followed by a zero; NULL if the file is not open
    uint64_t size;
    sb_framing framing;
} sb_file;

// Raises, after which the file must still be closed. So may one that is all zeros but for a negative descriptor.
void sb_open_file(sb_arena *arena, const sb_file_options *options, sb_file *file);
void sb_close_file(sb_file *file);

// convert.c

// Writes the arrays of the file `input` into the empty file `output`, as an .npz. Raises.
void sb_convert(sb_arena *arena, const char *name, const sb_signature *signature, int input, int output);
