#include "cli/suppress.h"

#include "base/demangle.h"
#include "base/files.h"
#include "base/text.h"
#include "report/cause.h"
#include "report/json.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

unsigned sb_causes_named(sb_arena *arena, const char *name)
{
    unsigned causes = 0;
    sb_words known = {0};
    for (sb_cause cause = 0; cause < SB_CAUSE_COUNT; cause++) {
        if (strcmp(name, sb_cause_name(cause)) == 0 || strcmp(name, sb_class_names[sb_causes[cause].class]) == 0 ||
            strcmp(name, "*") == 0)
            causes |= 1U << cause;
        SB_PUSH(arena, known, sb_cause_name(cause));
    }
    if (!causes)
        sb_raise(SB_INVALID, "there is no cause '%s'. Choose from %s, or the classes fault, difference and amplifier",
                 name, sb_words_join(arena, known, ", "));
    return causes;
}

void sb_add_suppression(sb_arena *arena, sb_suppressions *rules, const char *text)
{
    sb_suppression rule = {text};
    char *place = sb_arena_format(arena, "%s", text), *kernel = strsep(&place, "@");
    rule.causes = sb_causes_named(arena, strsep(&kernel, ":"));
    rule.kernel = kernel;
    if (place) {
        char *colon = strrchr(place, ':'), *end = NULL;
        long line = strtol(colon ? colon + 1 : place, &end, 10);
        if (*end || line < 1 || line > INT_MAX)
            sb_raise(SB_INVALID, "the suppression '%s' needs a line after its @, as in race:add@kernel.py:25", text);
        rule.line = (int)line;
        rule.file = colon ? sb_arena_text(arena, place, (size_t)(colon - place)) : NULL;
    }
    SB_PUSH(arena, *rules, rule);
}

void sb_read_suppressions(sb_arena *arena, sb_suppressions *rules, const char *path)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *rest = sb_read(arena, path, NULL);
    rest += sb_starts_with(rest, byte_order_mark) ? strlen(byte_order_mark) : 0;
    while (rest) {
        char *line = strsep(&rest, "\r\n");
        line += strspn(line, " \t");
        size_t length = strcspn(line, "#");
        while (length && strchr(" \t", line[length - 1]))
            length--;
        if (length)
            sb_add_suppression(arena, rules, sb_arena_text(arena, line, length));
    }
}

// A pattern may name just the end of a path.
static bool names_file(const char *pattern, const char *path)
{
    for (; path; path = strchr(path, '/') ? strchr(path, '/') + 1 : NULL) {
        if (fnmatch(pattern, path, 0) == 0)
            return true;
    }
    return false;
}

bool sb_is_suppressed(sb_suppressions rules, const json_t *entry)
{
    sb_place place = sb_json_place(entry);
    bool suppressed = false;
    SB_EACH (rule, rules) {
        bool matches = rule->causes & 1U << sb_cause_of(entry) &&
                       (!rule->kernel || sb_matches_name(rule->kernel, sb_json_string_or(entry, "kernel", ""))) &&
                       (!rule->line || rule->line == place.line) && (!rule->file || names_file(rule->file, place.file));
        rule->used |= matches;
        suppressed |= matches;
    }
    return suppressed;
}
