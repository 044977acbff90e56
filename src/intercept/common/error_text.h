// CUDA's exact error strings for the codes that the stand-ins can return. Programs print them.
#pragma once

// NULL for any other code.
const char *sb_error_text(int code);
