// What the command and the library that it preloads into a build agree on.
#pragma once

#include "base/text.h"

#define SB_DIVERT_LIBRARY "libsamebits-divert.so"

// Variables. The first names the command, the second a private folder that lasts as long as the build.
#define SB_DIVERT_COMMAND "SAMEBITS_BUILD_COMMAND"
#define SB_DIVERT_FOLDER "SAMEBITS_BUILD_FOLDER"

// The diverted tool sets this to its real path, which tells the command to run as that tool's wrapper.
#define SB_DIVERT_TOOL "SAMEBITS_BUILD_TOOL"

// Whether a program of this name is the host's assembler. GCC's for PTX has the same short name, but is not passed
// --64.
static inline bool sb_is_assembler(const char *name)
{
    return strcmp(name, "as") == 0 || sb_ends_with(name, "-as");
}
