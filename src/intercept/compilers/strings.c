#include "intercept/compilers/strings.h"

#include "base/demangle.h"
#include "base/files.h"
#include "base/settings.h"
#include "base/text.h"
#include "frontend/debug/stub.h"
#include "intercept/common/private.h"
#include "intercept/compilers/embedded.h"
#include "report/compiler_warnings.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_NAME = 100 };

static bool holds(sb_arena *arena, const char *path, const char *text)
{
    const char *found = sb_try_read(arena, path, strlen(text), NULL);
    return found && strcmp(found, text) == 0;
}

// Different strings of one name, in any of the program's processes, are told apart by a number.
static const char *save(sb_arena *arena, const char *folder, sb_string_source source)
{
    char *plain = sb_arena_format(arena, "%.*s", LONGEST_NAME, sb_name_of(source.name));
    for (char *letter = plain; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr(".-", *letter))
            *letter = '_';
    const char *draft = sb_arena_format(arena, "%s/%d.string", folder, getpid());
    sb_write(draft, "w", source.text, strlen(source.text));
    for (int number = 1;; number++) {
        const char *name = sb_arena_format(arena, number > 1 ? "<%s-%d>" : "<%s>", plain, number);
        const char *path = sb_arena_format(arena, "%s/%s", folder, name);
        if (link(draft, path) == 0 || errno != EEXIST || holds(arena, path, source.text)) {
            unlink(draft);
            return name;
        }
    }
}

// The path in the .file directive for `name`, which NVRTC puts under the working folder. NULL if there is none.
static const char *find_path(sb_arena *arena, const char *ptx, const char *name)
{
    const char *forms[] = {sb_arena_format(arena, " \"%s\"", name),
                           sb_arena_format(arena, " \"%s/%s\"", sb_real_path(arena, "."), name)};
    for (size_t i = 0; i < SB_COUNT(forms); i++) {
        const char *found = strstr(ptx, forms[i]);
        if (found)
            return found + strlen(" \"");
    }
    return NULL;
}

static sb_embedding embedding_of(sb_arena *arena, sb_string_source source)
{
    return sb_starts_with(source.name, "cupy_") ? (sb_embedding){0}
                                                : sb_find_embedding(arena, source.text, samebits_host_line());
}

const char *sb_name_string(sb_arena *arena, const char *ptx, sb_string_source source)
{
    sb_settings settings;
    const char *path = find_path(arena, ptx, source.name);
    if (!path || sb_settings_import(&settings, NULL) || !settings.folder || holds(arena, source.name, source.text))
        return ptx;
    const char *named = sb_arena_format(arena, "%.*s%s%s", (int)(path - ptx), ptx, save(arena, settings.folder, source),
                                        strchr(path, '"'));
    return sb_embed_lines(arena, named, named + (path - ptx), embedding_of(arena, source));
}

void sb_keep_warnings(sb_arena *arena, const char *log, sb_string_source source)
{
    sb_settings settings;
    sb_compiler_warnings warnings = {0};
    sb_parse_warnings(arena, log, &warnings);
    if (!warnings.count || sb_settings_import(&settings, NULL) || !settings.folder)
        return;
    sb_embedding embedding = embedding_of(arena, source);
    SB_EACH (warning, warnings) {
        if (strcmp(warning->place.file, source.name) != 0)
            continue;
        const char *file = holds(arena, source.name, source.text) ? sb_absolute_path(arena, source.name)
                                                                  : save(arena, settings.folder, source);
        sb_place place = sb_embedded_place(embedding, (sb_place){file, warning->place.line});
        const char *line = sb_arena_format(arena, "%s(%d): warning: %s\n", place.file, place.line, warning->text);
        sb_write(sb_arena_format(arena, "%s/nvrtc-%d" SB_COMPILER_LOG, settings.folder, getpid()), "a", line,
                 strlen(line));
    }
}

// Element types are left out, since one name may serve kernels of several types; the checks infer them from accesses.
static void describe(sb_arena *arena, const char *entry, const char *parameters, const char *source)
{
    static const char cupy_prefix[] = "_raw_";
    sb_arguments arguments = {0};
    const char *end = strchrnul(parameters, ')'), *function = sb_plain_name(arena, entry);
    uint32_t index = 0;
    for (const char *at = parameters; (at = memmem(at, (size_t)(end - at), ".param ", strlen(".param "))); index++) {
        at += strlen(".param ");
        const char *name = sb_declared_name(arena, source, function, index);
        // CuPy passes an array as a structure that starts with its address.
        if (name && (sb_starts_with(at, ".u64") || sb_starts_with(at, ".align 8"))) {
            name += sb_starts_with(name, cupy_prefix) ? strlen(cupy_prefix) : 0;
            SB_PUSH(arena, arguments, (sb_kernel_argument){name, .parameter = index});
        }
    }
    samebits_describe(entry, NULL, arguments.items, arguments.count);
}

void sb_describe_kernels(sb_arena *arena, const char *ptx, const char *source)
{
    for (const char *at = ptx; (at = strstr(at, ".entry "));) {
        at += strlen(".entry ");
        size_t length = strcspn(at, "( \n");
        describe(arena, sb_arena_text(arena, at, length), at + length, source);
    }
}
