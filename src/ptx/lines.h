// Line information: the .file and .loc directives.
#pragma once

#include "base/map.h"
#include "ptx/lexer.h"

enum { SB_DEEPEST_INLINING = 1000 };

typedef struct sb_lines {
    sb_arena *arena;   // for names and locations
    sb_arena *scratch; // for the tables
    sb_map files;      // by number
    sb_map latest;     // the last location at each file, line and column
} sb_lines;

// Compilers list the files last, but an error needs their names at once, so this looks ahead through the whole text.
void sb_read_files(sb_lines *lines, const char *text, sb_module *module);

// Parses what follows `.loc`, and sets the lexer's location.
void sb_parse_location(sb_lines *lines, sb_lexer *lexer);
