// A PTX module seen only as its top-level items, each a stretch of the text. Unlike the IR it loses nothing, so it
// serves for code that goes on to a card with instructions that the engine does not know. Everything here raises.
#pragma once

#include "base/map.h"
#include "ptx/lexer.h"

// A function or a variable; or the declaration of one.
typedef struct sb_item {
    const char *name;
    const char *start, *end;
    const char *unlinked; // past any .visible, .weak, .common or .extern
    const char *body;     // a function's opening brace, or NULL
    bool is_function, is_kernel, is_defined, is_public;
} sb_item;

typedef struct sb_outline {
    const char *text;
    sb_token version, target; // the words after .version and .target
    const char *header_end;
    SB_LIST(sb_item) items;
    sb_map names, files;
    SB_LIST(sb_token) line_information; // each .file directive, and the strings that .loc directives name
} sb_outline;

// `text` ends in a zero, and must last.
sb_outline *sb_outline_of(sb_arena *arena, const char *text);

// The definition if there is one, else a declaration, else NULL.
const sb_item *sb_outline_find(const sb_outline *outline, const char *name, size_t length);

// What .file calls the file with this number, or NULL.
const char *sb_outline_file(const sb_outline *outline, sb_token number);

// Moves past a directive that has no semicolon, such as .loc.
void sb_skip_line(sb_lexer *lexer);

// Moves past the next word of an item that could be a name, and gives it; or a token of kind SB_TOKEN_END.
sb_token sb_next_name(sb_lexer *lexer, const sb_item *item);
