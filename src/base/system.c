#include "base/system.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

sb_words sb_path_folders(sb_arena *arena)
{
    sb_words folders = {0};
    const char *path = getenv("PATH");
    for (char *rest = sb_arena_format(arena, "%s", path ? path : ""); rest;) {
        const char *folder = strsep(&rest, ":");
        if (*folder)
            SB_PUSH(arena, folders, folder);
    }
    return folders;
}

const char *sb_find_on_path(sb_arena *arena, const char *name)
{
    sb_words folders = sb_path_folders(arena);
    SB_EACH (folder, folders) {
        const char *path = sb_arena_format(arena, "%s/%s", *folder, name);
        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

void sb_prepend(sb_arena *arena, const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    const char *separator = strpbrk(item, ":;");
    if (separator)
        sb_raise(SB_INVALID, "%s cannot list %s, because of the '%c'; use a folder without one", variable, item,
                 *separator);
    setenv(variable, rest && *rest ? sb_arena_format(arena, "%s:%s", item, rest) : item, 1);
}

void sb_append(sb_arena *arena, const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    setenv(variable, rest && *rest ? sb_arena_format(arena, "%s:%s", rest, item) : item, 1);
}

sb_words sb_save_environment(sb_arena *arena)
{
    sb_words saved = {0};
    sb_words_append(arena, &saved, (const char *const *)environ);
    return saved;
}

void sb_restore_environment(sb_words saved)
{
    clearenv();
    SB_EACH (variable, saved)
        putenv((char *)*variable);
}

int sb_execute(const char *const *command, const char *log)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (log) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    pid_t child = 0;
    int failure = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        sb_raise(SB_INVALID, "cannot run %s: %s", command[0], strerror(failure));
    int status = 0;
    if (waitpid(child, &status, 0) < 0) {
        kill(child, SIGTERM);
        waitpid(child, &status, 0);
        sb_raise(SB_INTERRUPTED, "interrupted while %s was running", sb_name_of(command[0]));
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
