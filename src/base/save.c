#include "base/save.h"

#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

typedef struct saving {
    const char *path;
    void (*write)(FILE *out, void *context);
    void *context;
    sb_arena arena;
    const char *draft; // until it takes the file's place
    FILE *out;
} saving;

bool sb_names_descriptor(const char *path)
{
    return sb_starts_with(path, "/dev/std") || sb_starts_with(path, "/dev/fd/") ||
           sb_starts_with(path, "/proc/self/fd/");
}

// The file that a draft can be renamed over. NULL if the folder is not writable, or if the file is a mount point, as it
// may be in a container.
static const char *replaceable(sb_arena *arena, const char *path)
{
    struct statx facts;
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &facts))
        return path;
    if (sb_names_descriptor(path) || statx(AT_FDCWD, path, 0, STATX_TYPE, &facts) || !S_ISREG(facts.stx_mode) ||
        facts.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return NULL;
    const char *real = sb_real_path(arena, path);
    return access(real, W_OK) || access(sb_folder_of(arena, real), W_OK) ? NULL : real;
}

static _Noreturn void give_up(const saving *job)
{
    int reason = errno;
    sb_raise(SB_INVALID, "cannot write %s: %s%s", job->path, strerror(reason),
             reason == ENOSPC || reason == EDQUOT ? ". Make room on that disk, and run again" : "");
}

static void write_whole(void *context)
{
    saving *job = context;
    const char *target = replaceable(&job->arena, job->path);
    uint64_t tag = 0;
    if (target && getrandom(&tag, sizeof tag, 0) == sizeof tag)
        job->draft = sb_arena_format(&job->arena, "%s/.samebits-%" PRIx64, sb_folder_of(&job->arena, target), tag);
    job->out = job->draft ? fopen(job->draft, "wxe") : fopen(job->path, sb_names_descriptor(job->path) ? "ae" : "we");
    if (!job->out)
        give_up(job);
    struct stat earlier;
    if (job->draft && stat(job->path, &earlier) == 0)
        fchmod(fileno(job->out), earlier.st_mode & ACCESSPERMS);
    job->write(job->out, job->context);

    bool failed = ferror(job->out);
    failed |= fclose(job->out) != 0;
    job->out = NULL;
    if (failed || (job->draft && rename(job->draft, target)))
        give_up(job);
    job->draft = NULL;
}

static void discard_draft(void *context)
{
    saving *job = context;
    if (job->out)
        fclose(job->out);
    if (job->draft)
        unlink(job->draft);
    sb_arena_free(&job->arena);
}

void sb_save_whole(const char *path, void (*write)(FILE *out, void *context), void *context)
{
    sb_finally(write_whole, discard_draft, &(saving){path, write, context});
}

typedef struct span {
    const void *bytes;
    size_t size;
} span;

static void write_span(FILE *out, void *context)
{
    const span *all = context;
    fwrite(all->bytes, 1, all->size, out);
}

void sb_save_bytes(const char *path, const void *bytes, size_t size)
{
    sb_save_whole(path, write_span, &(span){bytes, size});
}

uint64_t sb_room_in(const char *folder)
{
    struct statvfs disk;
    if (statvfs(folder, &disk) || !disk.f_blocks)
        return UINT64_MAX;
    return (uint64_t)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize;
}
