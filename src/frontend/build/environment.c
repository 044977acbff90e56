#include "frontend/build/environment.h"

#include "base/files.h"
#include "base/system.h"
#include "base/tools.h"
#include "frontend/build/divert.h"

#include <stdlib.h>
#include <unistd.h>

// NVIDIA's wheels have the runtime only under its versioned name, which the linker does not look for. The link stays in
// a private folder of the build's; programs find the library by its own name.
static void link_runtime(sb_arena *arena, const char *folder, const char *nvcc)
{
    const char *runtime = sb_arena_format(arena, "%s/../lib/libcudart.so.13", sb_folder_of(arena, nvcc));
    if (access(runtime, R_OK) == 0 && symlink(runtime, sb_arena_format(arena, "%s/libcudart.so", folder)) == 0) {
        sb_prepend(arena, "LIBRARY_PATH", sb_folder_of(arena, runtime));
        sb_prepend(arena, "LIBRARY_PATH", folder);
    }
}

void sb_wrap_builds(sb_arena *arena, const char *command, const char *libraries, const char *folder, const char *nvcc)
{
    const char *flags = getenv("NVCC_APPEND_FLAGS");
    // There is no stand-in for CUDA 12's shared runtime, so a program linked against it might not start.
    const char *runtime = nvcc && sb_nvcc_release(arena, nvcc, folder) == 12 ? "" : " -cudart shared";
    setenv("NVCC_APPEND_FLAGS", sb_arena_format(arena, "%s -g -lineinfo%s", flags ? flags : "", runtime), 1);
    setenv(SB_DIVERT_COMMAND, command, 1);
    setenv(SB_DIVERT_FOLDER, folder, 1);
    sb_prepend(arena, "LD_LIBRARY_PATH", sb_arena_format(arena, "%s/build", libraries));
    sb_prepend(arena, "LD_PRELOAD", SB_DIVERT_LIBRARY);
    if (nvcc) {
        link_runtime(arena, folder, nvcc);
        const char *path = getenv("PATH");
        setenv("PATH", sb_arena_format(arena, "%s:%s", path ? path : "/usr/bin:/bin", sb_folder_of(arena, nvcc)), 1);
    }
}
