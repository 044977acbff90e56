// An array in a binary file, read a piece at a time. Functions here raise.
#pragma once

#include "arrays/file.h"

typedef struct sb_stored {
    const char *name;
    sb_layout layout;
    bool has_shape; // otherwise its one axis is only a count
    int descriptor; // negative if there is only the stream
    uint64_t start;
    sb_stream stream; // is read instead, while there is one
    bool owns_descriptor;
    sb_records records; // of a Fortran file
} sb_stored;

// From a .npy, raw or Fortran file.
sb_stored sb_stored_in(sb_arena *arena, const sb_file *file);

// Reads a .npy header, as sb_read_npy_header does.
sb_stored sb_stored_as_npy(sb_arena *arena, const sb_file *file, const char *name, const char *header, uint64_t size);

// Until this is called, elements must be read in order. It comes before any is read.
void sb_allow_seeking(sb_arena *arena, sb_stored *array);
void sb_release_stored(sb_stored *array);

// Gives `count` elements in this machine's byte order.
void sb_read_elements(const sb_stored *array, uint64_t position, size_t count, void *elements);

// All of the elements, in this machine's byte order and in the order asked for.
void *sb_read_whole(sb_arena *arena, const sb_stored *array, bool is_column_major);
