// The user's source files, read once each for quoting.
#pragma once

#include "base/files.h"
#include "base/place.h"
#include "base/text.h"

typedef struct sb_source_file {
    const char *path;
    sb_words lines; // none if it cannot be read
} sb_source_file;

// Set `arena` and leave `files` zero. Source that was never a file, such as a kernel in a string or a notebook's cell,
// is looked for in `folder`, under the last part of its name.
typedef struct sb_source {
    sb_arena *arena;
    SB_LIST(sb_source_file) files;
    bool is_closed; // no file is read, so only supplied lines are known
    size_t supplied;
    const char *folder;
} sb_source;

sb_words sb_source_lines(sb_source *source, const char *path);

// Supplies a line's text, which must outlive `source`. Earlier lines are empty unless they are supplied too.
void sb_source_supply(sb_source *source, sb_place place, const char *text);

// Without its line ending; NULL if there is no such line.
const char *sb_source_line(sb_source *source, sb_place place);

// "case.py:25", or "an unknown line".
const char *sb_place_words(sb_arena *arena, sb_place place);
