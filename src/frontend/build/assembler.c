#include "frontend/build/assembler.h"

#include "base/system.h"
#include "frontend/assembly/instrument.h"
#include "frontend/build/divert.h"

#include <stdlib.h>
#include <unistd.h>

static bool has_word(sb_words command, const char *wanted)
{
    SB_EACH (word, command)
        if (strcmp(*word, wanted) == 0)
            return true;
    return false;
}

// With -pipe, the compiler's last word is the object, and the text comes on the standard input.
static const char *save_input(sb_arena *arena, const char *stem)
{
    const char *path = sb_arena_format(arena, "%s.piped.s", stem);
    char bytes[1 << 16];
    sb_write(path, "w", "", 0);
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, stdin));)
        sb_write(path, "a", bytes, size);
    return path;
}

// `command` ends with the source and NULL.
static bool assemble_with_probes(sb_arena *arena, sb_words command, const char *stem)
{
    const char **source = &command.items[command.count - 2], *original = *source;
    const char *text = sb_try_read(arena, original, INT32_MAX, NULL);
    const char *path = sb_arena_format(arena, "%s.s", stem), *log = sb_arena_format(arena, "%s.log", stem);
    FILE *out = text ? fopen(path, "we") : NULL;
    if (!out)
        return false;
    bool is_written = sb_instrument_assembly(arena, text, out) && !ferror(out);
    is_written &= fclose(out) == 0;
    *source = path;
    bool is_done = is_written && sb_execute(command.items, log) == 0;
    *source = original;
    if (is_done)
        fputs(sb_read(arena, log, NULL), stderr);
    unlink(path);
    unlink(log);
    return is_done;
}

int sb_wrap_assembler(sb_arena *arena, sb_words command)
{
    const char *stem = sb_arena_format(arena, "%s/%d", getenv(SB_DIVERT_FOLDER), getpid());
    bool is_from_compiler = command.count > 3 && has_word(command, "--64");
    bool is_piped = is_from_compiler && strcmp(command.items[command.count - 2], "-o") == 0 &&
                    !sb_ends_with(command.items[command.count - 3], ".s");
    if (is_piped)
        SB_PUSH(arena, command, save_input(arena, stem));
    const char *source = command.items[command.count - 1];
    SB_PUSH(arena, command, NULL);
    bool is_done = is_from_compiler && sb_ends_with(source, ".s") && assemble_with_probes(arena, command, stem);
    int status = is_done ? 0 : sb_execute(command.items, NULL);
    if (is_piped)
        unlink(source);
    return status;
}
