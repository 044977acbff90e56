#include "cli/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// NULL until the process has given the file its size.
static sb_progress *map_progress(int folder, const char *name)
{
    int file = openat(folder, name, O_RDWR | O_CLOEXEC);
    struct stat facts;
    void *progress = MAP_FAILED;
    if (file < 0)
        return NULL;
    if (fstat(file, &facts) == 0 && (size_t)facts.st_size >= sizeof(sb_progress))
        progress = mmap(NULL, sizeof(sb_progress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return progress == MAP_FAILED ? NULL : progress;
}

void sb_processes_refresh(sb_processes *processes)
{
    DIR *folder = opendir(processes->folder);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char *ending = NULL;
        sb_process each = {(int)strtol(entry->d_name, &ending, 10), NULL};
        bool is_new = each.process > 0 && strcmp(ending, ".progress") == 0;
        SB_EACH (known, processes->list)
            is_new &= known->process != each.process;
        if (is_new)
            each.progress = map_progress(dirfd(folder), entry->d_name);
        if (each.progress)
            SB_PUSH(processes->arena, processes->list, each);
    }
    closedir(folder);
}

void sb_processes_close(sb_processes *processes)
{
    SB_EACH (each, processes->list)
        munmap(each->progress, sizeof(sb_progress));
    processes->list.count = 0;
}

const sb_progress *sb_processes_busy(const sb_processes *processes)
{
    SB_EACH (each, processes->list) {
        if (each->progress->busy && kill(each->process, 0) == 0)
            return each->progress;
    }
    return NULL;
}

void sb_progress_describe(const sb_progress *progress, char *text, size_t size)
{
    snprintf(text, size, "launch %ju, of %.*s", (uintmax_t)progress->launches, (int)sizeof progress->kernel,
             progress->kernel);
}
