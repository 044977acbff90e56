// Preloaded into a build, this hands nvcc's calls of cicc and fatbinary, and every gfortran, to the command (see
// wrap.h). A folder on PATH would not do: builds name nvcc, and nvcc names its tools, by absolute paths.
#include "frontend/build/divert.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// glibc passes main's arguments to constructors.
__attribute__((constructor)) static void divert(int count, char **arguments)
{
    (void)count;
    const char *name = program_invocation_short_name, *command = getenv(SB_DIVERT_COMMAND);
    if (!command || getenv(SB_DIVERT_TOOL) ||
        (strcmp(name, "cicc") != 0 && strcmp(name, "fatbinary") != 0 && !strstr(name, "gfortran")))
        return;
    char tool[PATH_MAX];
    if (realpath("/proc/self/exe", tool) && setenv(SB_DIVERT_TOOL, tool, 1) == 0)
        execv(command, arguments);
    perror("samebits: cannot wrap the compiler");
}
