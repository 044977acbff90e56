// Preloaded into a build, this hands nvcc's calls of cicc and fatbinary, every gfortran and the host's assembler to the
// command (see wrap.h). A folder on PATH would not do: builds name nvcc, and nvcc names its tools, by absolute paths.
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
    bool is_wrapped =
        !strcmp(name, "cicc") || !strcmp(name, "fatbinary") || strstr(name, "gfortran") || sb_is_assembler(name);
    const char *wrapping = getenv(SB_DIVERT_TOOL);
    // The wrapper of gfortran runs the real one, which in turn runs the assembler.
    if (!command || !is_wrapped || (wrapping && (sb_is_assembler(basename(wrapping)) || !sb_is_assembler(name))))
        return;
    char tool[PATH_MAX];
    bool is_found = realpath("/proc/self/exe", tool);
    if (is_found && sb_is_assembler(name) && !sb_is_assembler(basename(tool)))
        return;
    if (is_found && setenv(SB_DIVERT_TOOL, tool, 1) == 0)
        execv(command, arguments);
    perror("samebits: cannot wrap the compiler");
}
