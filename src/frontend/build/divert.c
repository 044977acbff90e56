// Preloaded into a build, this hands nvcc's calls of cicc and fatbinary, every gfortran and the host's assembler to the
// command (see wrap.h). A folder on PATH would not do: builds name nvcc, and nvcc names its tools, by absolute paths.
#include "frontend/build/divert.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Debugging information gives the lines of the CPU code, and does not change what GCC generates. Version 4 needs no
// option of the assembler's.
static void ask_for_lines(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        if (sb_starts_with(arguments[i], "-g") || strcmp(arguments[i], "-E") == 0)
            return;
    char **longer = calloc((size_t)count + 2, sizeof *longer);
    if (!longer)
        return;
    memcpy(longer, arguments, (size_t)count * sizeof *longer);
    longer[count] = "-gdwarf-4";
    execv("/proc/self/exe", longer);
    free(longer);
}

// glibc passes main's arguments to constructors.
__attribute__((constructor)) static void divert(int count, char **arguments)
{
    const char *name = program_invocation_short_name, *command = getenv(SB_DIVERT_COMMAND);
    if (command && (!strcmp(name, "cc1") || !strcmp(name, "cc1plus") || !strcmp(name, "f951")))
        ask_for_lines(count, arguments);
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
