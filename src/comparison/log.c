#include "comparison/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t size_of(uint64_t capacity, size_t record_size)
{
    return sizeof(sb_log) + capacity * record_size;
}

sb_log *sb_log_create(const char *folder, const char *ending, uint64_t capacity, size_t record_size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.%s", folder, getpid(), ending);
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return NULL;
    size_t size = size_of(capacity, record_size);
    sb_log *log =
        ftruncate(file, (off_t)size) ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (log == MAP_FAILED)
        return NULL;
    log->capacity = capacity;
    log->record_size = record_size;
    log->site_count = log->text_size = 1;
    return log;
}

sb_log *sb_log_open(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts = {0};
    sb_log *log = file < 0 || fstat(file, &facts) || (size_t)facts.st_size < sizeof *log
                      ? MAP_FAILED
                      : mmap(NULL, (size_t)facts.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    int reason = errno;
    if (file >= 0)
        close(file);
    if (log == MAP_FAILED)
        sb_raise(SB_INVALID, "cannot read the log %s: %s", path, strerror(reason));
    if (log->count > log->capacity) // threads reserve their records before they look for room
        log->count = log->capacity;
    return log;
}

void sb_log_close(sb_log *log)
{
    if (log)
        munmap(log, size_of(log->capacity, log->record_size));
}

// The text's offset, or 0 if it is NULL or there is no room.
static uint32_t intern(sb_log *log, const char *text)
{
    if (!text)
        return 0;
    size_t size = strlen(text) + 1;
    const char *found = memmem(log->text + 1, log->text_size - 1, text, size);
    if (found)
        return (uint32_t)(found - log->text);
    if (size > sizeof log->text - log->text_size)
        return 0;
    memcpy(log->text + log->text_size, text, size);
    log->text_size += (uint32_t)size;
    return log->text_size - (uint32_t)size;
}

uint32_t sb_log_site(sb_log *log, const sb_site_description *description, const char *kernel)
{
    if (log->site_count == SB_MOST_SITES)
        return 0;
    log->sites[log->site_count] = (sb_site){intern(log, description->place.file),
                                            intern(log, description->name),
                                            intern(log, kernel),
                                            description->place.line,
                                            description->place.column,
                                            (uint8_t)description->kind,
                                            (uint8_t)description->precision};
    return log->site_count++;
}
