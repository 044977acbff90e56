// A file of any format as a list of named arrays. Functions here raise.
#pragma once

#include "arrays/archive.h"

typedef struct sb_arrays {
    sb_file file;
    sb_archive archive; // a file that is no archive has one member, with no name
} sb_arrays;

// If this raises, the file must still be closed.
void sb_open_arrays(sb_arena *arena, const sb_file_options *options, sb_arrays *arrays);

// The file's one array, apart from coordinates and attributes; NULL if it has more, or none.
const sb_member *sb_sole_array(const sb_arrays *arrays);

// "u, v and w", up to a few. `members` are an archive's, or some of them.
const char *sb_member_names(sb_arena *arena, sb_members members);

// Not for text. All that reading it needs is in the arena.
sb_stored sb_open_array(sb_arena *arena, const sb_arrays *arrays, const sb_member *member);
