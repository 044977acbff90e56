#include "frontend/languages/firstprivate.h"

#include "base/files.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// A line of the dump, without its locations and the contents of its strings.
typedef struct statement {
    const char *text;
    size_t indentation;
    int line; // 0 for a declaration or a brace
    bool is_in_file;
} statement;

typedef SB_LIST(statement) statements;

// location: "[" file ":" line ":" column "] ". Returns its end, or NULL if there is none at `at`.
static const char *skip_location(const char *at, const char **line)
{
    const char *end = *at == '[' ? strchr(at, ']') : NULL;
    const char *column = end && end[1] == ' ' ? memrchr(at, ':', (size_t)(end - at)) : NULL;
    *line = column ? memrchr(at, ':', (size_t)(column - at)) : NULL;
    return *line ? end + 2 : NULL;
}

static statement parse_statement(char *text, const char *file)
{
    statement parsed = {text, strspn(text, " ")};
    const char *at = text + parsed.indentation, *line, *end;
    if (skip_location(at, &line)) {
        size_t length = strlen(file);
        parsed.line = (int)strtol(line + 1, NULL, 10);
        parsed.is_in_file = (size_t)(line - at) > length && memcmp(line - length, file, length) == 0;
    }
    while (*at) {
        if ((end = skip_location(at, &line)))
            at = end;
        else if (*at == '"' && (end = strrchr(at + 1, '"')))
            at = end + 1;
        else
            *text++ = *at++;
    }
    *text = '\0';
    return parsed;
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter == '.';
}

static const char *find_word(const char *text, const char *name)
{
    for (const char *at = text; (at = strcasestr(at, name)); at++)
        if ((at == text || (!is_in_name(at[-1]) && at[-1] != '>')) && !is_in_name(at[strlen(name)]))
            return at;
    return NULL;
}

typedef enum mention { NONE, READ, ASSIGNED, UPDATED, PASSED } mention;

// A dummy argument is a pointer, so `*name` is the variable.
static mention mention_in(const statement *each, const char *name)
{
    const char *text = each->text, *at = each->line && *text != '#' ? find_word(text, name) : NULL;
    if (!at)
        return NONE;
    if (at == text + (*text == '*') && sb_starts_with(at + strlen(name), " = "))
        return find_word(at + strlen(name), name) ? UPDATED : ASSIGNED;
    bool is_argument =
        at > text && (at[-1] == '&' || (at[-1] != '*' && strstr(text, " (") && !sb_starts_with(text, "if ")));
    return is_argument && !(sb_starts_with(text, "_gfortran_transfer_") && strstr(text, "_write (")) ? PASSED : READ;
}

// A temporary is assigned before it is read, and the host may well pass it to a procedure that sets it afresh. A total
// is read first, and is lost whoever gets it next.
static sb_lost_store follow(const statement *region, const statement *end, const char *name)
{
    sb_lost_store lost = {name};
    mention first = NONE, next = NONE;
    bool is_dummy = false;
    const statement *each = region + 1;
    for (; each < end && each->indentation > region->indentation; each++) {
        mention found = mention_in(each, name);
        first = first ?: found;
        if (!lost.stored_at && (found == ASSIGNED || found == UPDATED)) {
            lost.stored_at = each->line;
            is_dummy = *each->text == '*';
        }
    }
    for (; each < end && !next && (each->indentation || *each->text != '}'); each++)
        lost.used_at = (next = mention_in(each, name)) ? each->line : 0;
    bool is_total = first != ASSIGNED;
    bool is_used = next == READ || next == UPDATED || (is_total && (next == PASSED || (!next && is_dummy)));
    return lost.stored_at && is_used ? lost : (sb_lost_store){0};
}

// The dump does not tell the clauses that were written from those that are implied.
static bool is_written_firstprivate(sb_arena *arena, const char *source, int last_line, const char *name)
{
    char *rest = sb_arena_format(arena, "%s", source);
    const char *directive = "";
    for (int line = 1; rest && line <= last_line; line++) {
        const char *text = strsep(&rest, "\n"), *sentinel = strchr(text, '$');
        directive = sentinel ? sb_arena_format(arena, "%s%s", directive, sentinel) : "";
    }
    for (const char *clause = directive; (clause = strcasestr(clause, "firstprivate")); clause++)
        if (find_word(sb_arena_text(arena, clause, strcspn(clause, ")")), name))
            return true;
    return false;
}

sb_lost_store sb_find_lost_store(sb_arena *arena, const char *dump, const char *source, sb_place directive)
{
    static const char clause[] = " firstprivate(";
    statements all = {0};
    for (char *rest = sb_arena_format(arena, "%s", dump); rest;) {
        statement parsed = parse_statement(strsep(&rest, "\n"), sb_name_of(directive.file));
        if (*parsed.text)
            SB_PUSH(arena, all, parsed);
    }
    SB_EACH (region, all) {
        if (!region->is_in_file || region->line != directive.line ||
            !sb_starts_with(region->text, "#pragma omp target"))
            continue;
        for (const char *at = region->text; (at = strstr(at, clause));) {
            at += strlen(clause);
            const char *name = sb_arena_text(arena, at, strcspn(at, ")"));
            // GCC's own temporaries have a dot in their names.
            sb_lost_store lost =
                *name && !strchr(name, '.') ? follow(region, all.items + all.count, name) : (sb_lost_store){0};
            if (lost.name && !is_written_firstprivate(arena, source, directive.line, name))
                return lost;
        }
    }
    return (sb_lost_store){0};
}
