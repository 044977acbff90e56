#include "base/tools.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void push_variable(sb_arena *arena, sb_words *words, const char *variable)
{
    const char *value = getenv(variable);
    if (value && *value)
        SB_PUSH(arena, *words, value);
}

sb_words sb_environments(sb_arena *arena, const char *command)
{
    sb_words folders = {0};
    push_variable(arena, &folders, "VIRTUAL_ENV");
    push_variable(arena, &folders, "CONDA_PREFIX");
    SB_PUSH(arena, folders, sb_folder_of(arena, sb_folder_of(arena, command)));
    return folders;
}

static sb_words candidate_folders(sb_arena *arena, const char *command)
{
    sb_words folders = sb_path_folders(arena), roots = {0}, environments = sb_environments(arena, command);
    push_variable(arena, &roots, "CUDA_HOME");
    push_variable(arena, &roots, "CUDA_PATH");
    SB_EACH (environment, environments) {
        sb_words versions = sb_matching(arena, sb_arena_format(arena, "%s/lib", *environment), "python3*");
        SB_EACH (version, versions)
            SB_PUSH(arena, roots, sb_arena_format(arena, "%s/site-packages/nvidia/cu13", *version));
    }
    SB_PUSH(arena, roots, "/usr/local/cuda");
    SB_EACH (root, roots)
        SB_PUSH(arena, folders, sb_arena_format(arena, "%s/bin", *root));
    return folders;
}

int sb_nvcc_release(sb_arena *arena, const char *nvcc, const char *folder)
{
    const char *log = sb_arena_format(arena, "%s/version.log", folder);
    if (access(nvcc, X_OK) || sb_execute((const char *[]){nvcc, "--version", NULL}, log))
        return 0;
    const char *release = strstr(sb_read(arena, log, NULL), "release ");
    return release ? (int)strtol(release + strlen("release "), NULL, 10) : 0;
}

const char *sb_find_nvcc(sb_arena *arena, const char *command, const char *folder)
{
    sb_words folders = candidate_folders(arena, command);
    SB_EACH (candidate, folders) {
        int release = sb_nvcc_release(arena, sb_arena_format(arena, "%s/nvcc", *candidate), folder);
        if (release == 12 || release == 13)
            return sb_arena_format(arena, "%s/nvcc", sb_real_path(arena, *candidate));
    }
    return NULL;
}

const char *sb_find_ptxas(sb_arena *arena, const char *command)
{
    sb_words folders = candidate_folders(arena, command);
    SB_EACH (candidate, folders) {
        const char *nvcc = sb_arena_format(arena, "%s/nvcc", *candidate);
        const char *folder = access(nvcc, X_OK) ? *candidate : sb_folder_of(arena, sb_real_path(arena, nvcc));
        const char *ptxas = sb_arena_format(arena, "%s/ptxas", folder);
        if (!access(ptxas, X_OK))
            return ptxas;
    }
    return NULL;
}
