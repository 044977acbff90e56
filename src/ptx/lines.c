#include "ptx/lines.h"

#include "ptx/lexer.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct position {
    int file, line, column;
} position;

typedef struct frame {
    sb_location location;
    int depth;
} frame;

// `at` follows the opening quote.
static char *unquote(sb_arena *arena, const char *at)
{
    char *name = sb_arena_alloc(arena, strnlen(at, PATH_MAX) + 1, 1);
    for (size_t length = 0; *at && *at != '"' && *at != '\n' && length < PATH_MAX; length++) {
        // GCC doubles the backslash before each byte of a letter beyond ASCII.
        at += at[0] == '\\' && at[1] == '\\' && (at[2] == '2' || at[2] == '3') && strspn(at + 2, "01234567") >= 3;
        if (*at == '\\' && strspn(at + 1, "01234567") >= 3) {
            name[length] = (char)((at[1] & 3) << 6 | (at[2] & 7) << 3 | (at[3] & 7));
            at += 4;
        } else {
            at += *at == '\\' && at[1];
            name[length] = *at++;
        }
    }
    return name;
}

void sb_read_files(sb_lines *lines, const char *text, sb_module *module)
{
    const char *end = text + strlen(text);
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), ".file", 5)); at++) {
        const char *before = at;
        while (before > text && (before[-1] == ' ' || before[-1] == '\t'))
            before--;
        if (before > text && !strchr("\n;}\"", before[-1]))
            continue;
        char *rest;
        int number = (int)strtol(at + 5, &rest, 10);
        rest += strspn(rest, " \t");
        if (*rest != '"')
            continue;
        const char *name = unquote(lines->scratch, rest + 1);
        if (sb_map_get(&lines->files, &number, sizeof number))
            continue;
        char *kept = sb_arena_text(lines->arena, name, strlen(name));
        sb_map_set(lines->scratch, &lines->files, &number, sizeof number, kept);
        SB_PUSH(lines->arena, module->files, (sb_source_name){number, kept});
    }
}

// position = file line column
static position parse_position(sb_lexer *lexer)
{
    position at;
    at.file = (int)sb_parse_count(lexer, INT_MAX);
    at.line = (int)sb_parse_count(lexer, INT_MAX);
    at.column = lexer->token.kind == SB_TOKEN_NUMBER ? (int)sb_parse_count(lexer, INT_MAX) : 0;
    return at;
}

static frame *frame_at(sb_lines *lines, position at, const frame *caller)
{
    const sb_location *inlined_at = caller ? &caller->location : NULL;
    frame *latest = sb_map_get(&lines->latest, &at, sizeof at);
    if (latest && latest->location.inlined_at == inlined_at)
        return latest;
    frame *made = SB_NEW(lines->arena, frame, 1);
    const char *file = sb_map_get(&lines->files, &at.file, sizeof at.file);
    *made = (frame){{{file, at.line, at.column}, inlined_at}, caller ? caller->depth + 1 : 0};
    sb_map_set(lines->scratch, &lines->latest, &at, sizeof at, made);
    return made;
}

// location = position ("," "function_name" label offset? "," "inlined_at" position)?
// The second position names an earlier .loc, which may itself have been inlined.
void sb_parse_location(sb_lines *lines, sb_lexer *lexer)
{
    position at = parse_position(lexer);
    const frame *caller = NULL;
    const char *name = NULL;
    while (sb_accept(lexer, ',')) {
        if (sb_accept_word(lexer, "inlined_at")) {
            position outer = parse_position(lexer);
            caller = sb_map_get(&lines->latest, &outer, sizeof outer);
            if (!caller || caller->depth >= SB_DEEPEST_INLINING)
                caller = frame_at(lines, outer, NULL);
        } else {
            sb_expect(lexer, SB_TOKEN_WORD, "function_name or inlined_at");
            const char *start = sb_take(lexer).text;
            sb_parse_offset(lexer);
            name = sb_text_since(lines->scratch, lexer, start);
        }
    }
    frame *here = frame_at(lines, at, caller);
    if (name && caller && !here->location.function_name)
        here->location.function_name = sb_arena_text(lines->arena, name, strlen(name));
    // Line 0 marks compiler-generated code, which keeps the previous location.
    if (at.line || caller)
        lexer->location = &here->location;
}
