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
    char *rest = sb_try_read(source->arena, path, LARGEST_SOURCE, NULL);
    if (!rest && source->folder)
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
