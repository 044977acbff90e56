#include "report/source.h"

#include <string.h>

enum { LARGEST_SOURCE = 16 << 20 };

sb_words sb_source_lines(sb_source *source, const char *path)
{
    SB_EACH (file, source->files) {
        if (strcmp(file->path, path) == 0)
            return file->lines;
    }
    sb_source_file file = {path, {0}};
    char *rest = source->is_closed ? NULL : sb_try_read(source->arena, path, LARGEST_SOURCE, NULL);
    if (!rest && source->folder && !source->is_closed)
        rest = sb_try_read(source->arena, sb_arena_format(source->arena, "%s/%s", source->folder, sb_name_of(path)),
                           LARGEST_SOURCE, NULL);
    while (rest && *rest) {
        char *line = strsep(&rest, "\n");
        if (sb_ends_with(line, "\r"))
            line[strlen(line) - 1] = 0;
        SB_PUSH(source->arena, file.lines, line);
    }
    SB_PUSH(source->arena, source->files, file);
    return file.lines;
}

void sb_source_supply(sb_source *source, sb_place place, const char *text)
{
    enum { MOST_LINES = 1 << 22, MOST_FILES = 1024 };
    sb_source_lines(source, place.file);
    sb_source_file *file = source->files.items;
    while (strcmp(file->path, place.file) != 0)
        file++;
    while (file->lines.count < (uint32_t)place.line) {
        if (++source->supplied > MOST_LINES || source->files.count > MOST_FILES)
            sb_raise(SB_UNSUPPORTED, "there are more than %d lines or %d files to quote", MOST_LINES, MOST_FILES);
        SB_PUSH(source->arena, file->lines, "");
    }
    file->lines.items[place.line - 1] = text;
}

const char *sb_source_line(sb_source *source, sb_place place)
{
    if (!place.file || place.line < 1)
        return NULL;
    sb_words lines = sb_source_lines(source, place.file);
    return (uint32_t)place.line <= lines.count ? lines.items[place.line - 1] : NULL;
}

const char *sb_place_words(sb_arena *arena, sb_place place)
{
    return place.file ? sb_arena_format(arena, "%s:%d", place.file, place.line) : "an unknown line";
}
