#include "cli/saved.h"

#include "device/capture.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool sb_is_saved_launch(sb_arena *arena, const char *path)
{
    char start[sizeof SB_CAPTURE_MARK] = {0};
    struct stat facts;
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    bool is_marked = fread(start, 1, sizeof start - 1, file) && strcmp(start, SB_CAPTURE_MARK) == 0;
    (void)fclose(file);
    return is_marked || (access(path, X_OK) && !sb_is_source_or_command(arena, path));
}

sb_words sb_open_saved_launch(sb_options *options, sb_source *source, sb_home home)
{
    sb_arena *arena = source->arena;
    const char *path = options->program[0];
    sb_capture capture = sb_capture_read(arena, path);
    if (options->program[1] || options->flags)
        sb_raise(SB_INVALID, "%s is a saved launch, which takes no arguments or --flags; options go before it", path);
    if (!options->names_gpu)
        options->settings.gpu = capture.gpu;

    // The report names files under the working folder without it.
    const char *here = sb_arena_format(arena, "%s/", sb_real_path(arena, "."));
    source->is_closed = true;
    SB_EACH (quotation, capture.quotations) {
        sb_place place = quotation->place;
        place.file += sb_is_embedded(place.file) ? strlen(SB_EMBEDDED_MARK) : 0;
        sb_source_supply(source, place, quotation->text);
        if (place.file && sb_starts_with(place.file, here))
            sb_source_supply(source, (sb_place){place.file + strlen(here), place.line}, quotation->text);
    }
    return sb_replay_command(arena, options->program, home);
}
