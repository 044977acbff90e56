#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *sb_try_read(sb_arena *arena, const char *path, size_t most, size_t *size)
{
    struct stat facts;
    if (stat(path, &facts))
        return NULL;
    if (!S_ISREG(facts.st_mode) || (size_t)facts.st_size > most) {
        errno = S_ISDIR(facts.st_mode) ? EISDIR : S_ISREG(facts.st_mode) ? EFBIG : EINVAL;
        return NULL;
    }
    char *bytes = sb_arena_alloc(arena, (size_t)facts.st_size + 1, 1);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    size_t count = fread(bytes, 1, (size_t)facts.st_size, file);
    bool failed = ferror(file);
    fclose(file);
    if (size)
        *size = count;
    return failed ? NULL : bytes;
}

char *sb_read(sb_arena *arena, const char *path, size_t *size)
{
    char *bytes = sb_try_read(arena, path, INT_MAX, size);
    if (!bytes)
        sb_raise(SB_INVALID, "cannot read %s: %s", path, strerror(errno));
    return bytes;
}

void sb_write(const char *path, const char *mode, const void *bytes, size_t size)
{
    FILE *file = fopen(path, mode);
    bool failed = !file || fwrite(bytes, 1, size, file) != size;
    if ((file && fclose(file)) || failed)
        sb_raise(SB_INVALID, "cannot write %s: %s", path, strerror(errno));
}

const char *sb_real_path(sb_arena *arena, const char *path)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        sb_raise(SB_INVALID, "cannot find %s: %s", path, strerror(errno));
    return sb_arena_text(arena, real, strlen(real));
}

const char *sb_absolute_path(sb_arena *arena, const char *path)
{
    return *path == '/' ? path : sb_arena_format(arena, "%s/%s", sb_real_path(arena, "."), path);
}

const char *sb_folder_of(sb_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? sb_arena_text(arena, path, (size_t)(slash - path) + (slash == path)) : ".";
}

const char *sb_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

sb_words sb_matching(sb_arena *arena, const char *folder, const char *pattern)
{
    sb_words paths = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        if (fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
            SB_PUSH(arena, paths, sb_arena_format(arena, "%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return paths;
}

const char *sb_private_folder(sb_arena *arena)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    char *path = sb_arena_format(arena, "%s/samebits-XXXXXX", parent);
    if (!mkdtemp(path))
        sb_raise(SB_INVALID, "cannot make a folder in %s: %s. Set TMPDIR to a folder that you can write to", parent,
                 strerror(errno));
    return sb_real_path(arena, path);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts, (void)kind;
    // A folder may have been made read-only.
    char folder[PATH_MAX];
    if (remove(path) && errno == EACCES && walk->level > 0) {
        snprintf(folder, sizeof folder, "%.*s", walk->base, path);
        chmod(folder, S_IRWXU);
        remove(path);
    }
    return 0;
}

void sb_remove_folder(const char *path)
{
    enum { OPEN_FOLDERS = 16 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
