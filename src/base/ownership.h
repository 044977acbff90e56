// Whose code a source file or a binary is, as far as its path tells.
#pragma once

typedef enum sb_ownership {
    SB_OWNED_BY_USER,
    SB_OWNED_BY_PACKAGE,   // someone else's kernels, installed: shown at their own lines, beside the user's call
    SB_OWNED_BY_TOOLCHAIN, // a compiler's, a language's or a GPU framework's: put down to the line that called it
} sb_ownership;

sb_ownership sb_ownership_of(const char *path);

// The rest of a path that lies in a folder where pip built a package, and which is gone; else NULL.
const char *sb_within_pip_build(const char *path);
