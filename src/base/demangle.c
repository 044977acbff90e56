#include "base/demangle.h"

#include "base/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

// From the C++ runtime's support library, which is linked in statically.
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

// Compilers and linkers add suffixes such as $1 and .clone to a mangled name.
static const char *readable(sb_arena *arena, const char *symbol)
{
    // flang joins lower-case names with capitals: _QMmeshPgradient.
    if (sb_starts_with(symbol, "_Q") && strrchr(symbol, 'P'))
        return strrchr(symbol, 'P') + 1;
    if (!sb_starts_with(symbol, "_Z"))
        return symbol;
    char *text = __cxa_demangle(sb_arena_text(arena, symbol, strcspn(symbol, "$.")), NULL, NULL, NULL);
    const char *kept = text ? sb_arena_text(arena, text, strlen(text)) : symbol;
    free(text);
    return kept;
}

// Leaves out what no user wrote: ABI tags, and the namespaces that hold a file's private names.
static char *as_written(sb_arena *arena, const char *text)
{
    char *result = sb_arena_alloc(arena, strlen(text) + 1, 1);
    for (char *end = result; *text;) {
        if (sb_starts_with(text, "[abi:") && strchr(text, ']'))
            text = strchr(text, ']') + 1;
        else if (sb_starts_with(text, "_INTERNAL_") && strstr(text, "::"))
            text = strstr(text, "::") + 2;
        else if (!sb_skip(&text, "(anonymous namespace)::"))
            *end++ = *text++;
    }
    return result;
}

// Where the group that `end` follows begins, if it is closed by `brackets[1]`; else `end`.
static const char *before_group(const char *start, const char *end, const char brackets[2])
{
    int depth = 0;
    for (const char *at = end; at > start && (depth || at == end);) {
        at--;
        depth += (*at == brackets[1]) - (*at == brackets[0]);
        if (!depth)
            return *at == brackets[0] && at + 1 < end ? at : end;
    }
    return end;
}

// Just past the last `mark` that no brackets enclose; else `start`.
static const char *after_last(const char *start, const char *end, char mark)
{
    int depth = 0;
    for (const char *at = end; at-- > start;) {
        depth += (*at == '>' || *at == ')' || *at == '}') - (*at == '<' || *at == '(' || *at == '{');
        if (*at == mark && !depth)
            return at + 1;
    }
    return start;
}

sb_spellings sb_demangle(sb_arena *arena, const char *symbol)
{
    const char *text = as_written(arena, readable(arena, symbol)), *end = strchr(text, 0);
    // A member function's qualifier, or a remark in parentheses that a report has added.
    for (const char *before = NULL; before != end;) {
        before = end;
        const char *group = before_group(text, end, "()");
        if (sb_ends_with(sb_arena_text(arena, text, (size_t)(end - text)), ") const"))
            end -= strlen(" const");
        else if (group < end && group > text && group[-1] == ' ')
            end = group - 1;
    }
    const char *parameters = before_group(text, end, "()"), *arguments = before_group(text, parameters, "<>");
    const char *start = arguments < parameters ? after_last(text, arguments, ' ') : text; // past a return type
    const char *plain = after_last(start, arguments, ':');
    return (sb_spellings){{sb_arena_text(arena, plain, (size_t)(arguments - plain)),
                           sb_arena_text(arena, start, (size_t)(arguments - start)),
                           sb_arena_text(arena, start, (size_t)(parameters - start)),
                           sb_arena_text(arena, start, (size_t)(end - start))}};
}

const char *sb_plain_name(sb_arena *arena, const char *symbol)
{
    return sb_demangle(arena, symbol).forms[SB_NAME_PLAIN];
}

typedef struct matching {
    sb_arena arena;
    const char *pattern, *symbol;
    bool matches;
} matching;

static void match_forms(void *context)
{
    matching *work = context;
    sb_spellings spellings = sb_demangle(&work->arena, work->symbol);
    for (sb_name_form form = 0; form < SB_NAME_FORMS; form++)
        work->matches |= fnmatch(work->pattern, spellings.forms[form], 0) == 0;
}

bool sb_matches_name(const char *pattern, const char *symbol)
{
    matching work = {.pattern = pattern, .symbol = symbol};
    work.matches = !sb_starts_with(symbol, "_Z") && fnmatch(pattern, symbol, 0) == 0;
    if (!work.matches)
        sb_protect(match_forms, &work, NULL);
    sb_arena_free(&work.arena);
    return work.matches;
}
