// Whose code a source file or a binary is, as far as its path tells.
#pragma once

typedef enum sb_ownership {
    SB_OWNED_BY_USER,
    SB_OWNED_BY_PACKAGE,   // an installed package's kernels: reported at their own lines, beside the user's call
    SB_OWNED_BY_TOOLCHAIN, // a compiler's, a language's or a GPU framework's: reported at the calling line
} sb_ownership;

sb_ownership sb_ownership_of(const char *path);

// For a path under one of pip's temporary build folders, the part after that folder; otherwise NULL.
const char *sb_within_pip_build(const char *path);
