#include "report/compiler_warnings.h"

#include "report/json.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_LOG = 64 << 20, MOST_FOR_A_FINDING = 3, LONGEST_TEXT = 300 };

// The number that ends `line` at `end`, after the character `before`. Returns where that character is, or NULL.
static const char *number_before(const char *line, const char *end, char before, int *number)
{
    const char *start = end;
    while (start > line && isdigit((unsigned char)start[-1]))
        start--;
    long value = strtol(start, NULL, 10);
    *number = value > 0 && value < INT_MAX ? (int)value : 0;
    return start < end && start > line && start[-1] == before ? start - 1 : NULL;
}

// place: file "(" line ")" | file ":" line ":" column | file ":" line
static sb_place parse_place(sb_arena *arena, const char *line, const char *end)
{
    sb_place place = {0};
    int number;
    const char *stop = end > line && end[-1] == ')' ? number_before(line, end - 1, '(', &place.line)
                                                    : number_before(line, end, ':', &place.line);
    const char *earlier = stop && *stop == ':' ? number_before(line, stop, ':', &number) : NULL;
    place.line = earlier ? number : place.line;
    place.file = stop ? sb_arena_text(arena, line, (size_t)((earlier ?: stop) - line)) : NULL;
    return place;
}

// warning: place ": warning" [" #" number "-D"] ": " text
//        | place ":" newline {quoted line} "Warning: " text
void sb_parse_warnings(sb_arena *arena, const char *log, sb_compiler_warnings *warnings)
{
    sb_place heading = {0};
    for (char *rest = sb_arena_format(arena, "%s", log); rest;) {
        const char *line = strsep(&rest, "\n"), *mark = *line == ' ' ? NULL : strstr(line, ": warning");
        const char *text = mark ? strstr(mark + 1, ": ") : sb_starts_with(line, "Warning: ") ? strchr(line, ':') : NULL;
        sb_place place = mark ? parse_place(arena, line, mark) : heading;
        if (text && place.file)
            SB_PUSH(arena, *warnings, (sb_compiler_warning){place, text + strlen(": ")});
        if (*line && *line != ' ')
            heading = sb_ends_with(line, ":") ? parse_place(arena, line, strchr(line, 0) - 1) : (sb_place){0};
    }
}

// A finding's path may have been made relative to the working folder.
static bool is_at(sb_place warning, sb_place place)
{
    if (!place.file || warning.line != place.line || !sb_ends_with(warning.file, place.file))
        return false;
    size_t start = strlen(warning.file) - strlen(place.file);
    return !start || warning.file[start - 1] == '/';
}

static void add_warning(sb_arena *arena, json_t *finding, sb_place place, const char *text)
{
    json_object_update_missing_new(finding, json_pack("{s[]}", "compiler_warnings"));
    json_t *list = json_object_get(finding, "compiler_warnings");
    text = sb_arena_format(arena, "%.*s", LONGEST_TEXT, text);
    if (json_array_size(list) == MOST_FOR_A_FINDING ||
        sb_json_append_once(
            list, json_pack("{sssiso}", "file", place.file, "line", place.line, "text", sb_json_text(text))) != 1)
        return;
    const char *before = sb_json_string_or(finding, "explanation", "");
    json_object_set_new(finding, "explanation",
                        sb_json_text(sb_arena_format(arena, "%s%sThe compiler warns at %s:%d: \"%s\".", before,
                                                     *before ? " " : "", sb_name_of(place.file), place.line, text)));
}

void sb_add_compiler_warnings(sb_source *source, json_t *findings)
{
    sb_arena *arena = source->arena;
    sb_compiler_warnings warnings = {0};
    sb_words logs = source->folder && json_array_size(findings)
                        ? sb_matching(arena, source->folder, "*" SB_COMPILER_LOG)
                        : (sb_words){0};
    SB_EACH (path, logs)
        sb_parse_warnings(arena, sb_try_read(arena, *path, LARGEST_LOG, NULL) ?: "", &warnings);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i), *places = json_object_get(finding, "places");
        for (size_t j = 0; j <= json_array_size(places); j++) {
            sb_place place = sb_json_place(j ? json_array_get(places, j - 1) : finding);
            SB_EACH (warning, warnings)
                if (is_at(warning->place, place))
                    add_warning(arena, finding, place, warning->text);
        }
    }
}
