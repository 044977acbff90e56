#include "base/output.h"

#include "base/files.h"
#include "base/save.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_earlier_output(const sb_output_kind *kind, const char *path)
{
    enum { LONGEST_OPENING = 512 };
    char start[LONGEST_OPENING + 1] = {0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t count = fread(start, 1, LONGEST_OPENING, file);
    (void)fclose(file);
    for (size_t i = 0; count && i < SB_COUNT(kind->openings) && kind->openings[i]; i++)
        if (sb_starts_with(start, kind->openings[i]))
            return true;
    return false;
}

static void require_replaceable(const sb_output_kind *kind, const char *path)
{
    struct stat facts;
    if (stat(path, &facts) || S_ISFIFO(facts.st_mode) || S_ISCHR(facts.st_mode) || sb_names_descriptor(path))
        return;
    if (S_ISDIR(facts.st_mode))
        sb_raise(SB_INVALID, "%s needs the name of a file, and %s is a folder", kind->option, path);
    if (!S_ISREG(facts.st_mode) || (facts.st_size && !is_earlier_output(kind, path)))
        sb_raise(SB_INVALID,
                 "%s would overwrite %s, which is not %s of samebits. Put a name for the output right after %s, or "
                 "remove that file first",
                 kind->option, path, kind->noun, kind->option);
}

void sb_check_output(sb_arena *arena, const sb_output_kind *kind, const char *path)
{
    require_replaceable(kind, path);
    if (access(access(path, F_OK) ? sb_folder_of(arena, path) : path, W_OK))
        sb_raise(SB_INVALID, "%s cannot write %s: %s", kind->option, path, strerror(errno));
}

static bool is_same_entry(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

// Neither need exist yet.
static bool is_same_file(sb_arena *arena, const char *one, const char *other)
{
    struct stat first, second;
    if (stat(one, &first) == 0)
        return S_ISREG(first.st_mode) && !sb_names_descriptor(one) && stat(other, &second) == 0 &&
               is_same_entry(&first, &second);
    return strcmp(sb_name_of(one), sb_name_of(other)) == 0 && stat(sb_folder_of(arena, one), &first) == 0 &&
           stat(sb_folder_of(arena, other), &second) == 0 && is_same_entry(&first, &second);
}

void sb_keep_apart(sb_arena *arena, const char *output, const char *other, const char *role)
{
    if (output && other && is_same_file(arena, output, other))
        sb_raise(SB_INVALID, "the output would overwrite %s, which is %s; give it another name", other, role);
}

void sb_save_output(const sb_output_kind *kind, const char *path, void (*write)(FILE *out, void *context),
                    void *context)
{
    require_replaceable(kind, path);
    sb_save_whole(path, write, context);
}
