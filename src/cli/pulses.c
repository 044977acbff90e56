#include "cli/pulses.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// NULL until the process has given the file its size.
static sb_pulse *map_pulse(int folder, const char *name)
{
    int file = openat(folder, name, O_RDWR | O_CLOEXEC);
    struct stat facts;
    void *pulse = MAP_FAILED;
    if (file < 0)
        return NULL;
    if (fstat(file, &facts) == 0 && (size_t)facts.st_size >= sizeof(sb_pulse))
        pulse = mmap(NULL, sizeof(sb_pulse), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return pulse == MAP_FAILED ? NULL : pulse;
}

void sb_pulses_refresh(sb_pulses *pulses)
{
    DIR *folder = opendir(pulses->folder);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char *ending = NULL;
        sb_watched watched = {(int)strtol(entry->d_name, &ending, 10), NULL};
        bool is_new = watched.process > 0 && strcmp(ending, ".pulse") == 0;
        SB_EACH (known, pulses->list)
            is_new &= known->process != watched.process;
        if (is_new)
            watched.pulse = map_pulse(dirfd(folder), entry->d_name);
        if (watched.pulse)
            SB_PUSH(pulses->arena, pulses->list, watched);
    }
    closedir(folder);
}

void sb_pulses_close(sb_pulses *pulses)
{
    SB_EACH (watched, pulses->list)
        munmap(watched->pulse, sizeof(sb_pulse));
    pulses->list.count = 0;
}

const sb_pulse *sb_pulses_busy(const sb_pulses *pulses)
{
    SB_EACH (watched, pulses->list) {
        if (watched->pulse->busy && kill(watched->process, 0) == 0)
            return watched->pulse;
    }
    return NULL;
}

void sb_pulse_describe(const sb_pulse *pulse, char *text, size_t size)
{
    snprintf(text, size, "launch %ju, of %.*s", (uintmax_t)pulse->launches, (int)sizeof pulse->kernel, pulse->kernel);
}
