#include "cli/descendants.h"

#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// The variable's name is unique to this run, so that a nested run does not overwrite it.
static char mark[64];
static pid_t watchdog;

static bool is_marked(const char *process)
{
    char path[300], *entry = NULL;
    (void)snprintf(path, sizeof path, "/proc/%s/environ", process);
    FILE *environment = fopen(path, "re");
    if (!environment)
        return false;
    bool found = false;
    for (size_t room = 0; !found && getdelim(&entry, &room, '\0', environment) > 0;)
        found = strcmp(entry, mark) == 0;
    free(entry);
    (void)fclose(environment);
    return found;
}

// Returns whether there were any.
static bool signal_marked(int signal)
{
    bool found = false;
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && is_marked(entry->d_name))
            found |= kill(process, signal) == 0;
    }
    if (processes)
        closedir(processes);
    return found;
}

void sb_signal_descendants(int signal)
{
    signal_marked(signal);
}

// `lifeline` is a pipe whose other end only the command holds.
static _Noreturn void watch(int lifeline, const char *folder)
{
    enum { MOST_ROUNDS = 100, MICROSECONDS = 20000 };
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "sb-watchdog");
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char nothing;
    while (read(STDIN_FILENO, &nothing, 1) > 0) {
    }
    // A process may start another while we look.
    for (int round = 0; round < MOST_ROUNDS && signal_marked(SIGKILL); round++)
        usleep(MICROSECONDS);
    sb_remove_folder(folder);
    _exit(0);
}

void sb_watch_descendants(const char *folder)
{
    const char *name = sb_name_of(folder), *unique = strrchr(name, '-') + 1;
    (void)snprintf(mark, sizeof mark, "SAMEBITS_RUN_%d_%s=1", getpid(), unique);
    putenv(mark);
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) || (watchdog = fork()) < 0)
        sb_raise(SB_MEMORY_EXHAUSTED, "cannot start a process: %s", strerror(errno));
    if (!watchdog) {
        close(lifeline[1]);
        watch(lifeline[0], folder);
    }
    close(lifeline[0]);
}

void sb_release_descendants(void)
{
    if (watchdog > 0 && kill(watchdog, SIGKILL) == 0)
        waitpid(watchdog, NULL, 0);
}
