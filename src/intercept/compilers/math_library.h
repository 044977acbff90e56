// NVRTC carries its own copy of libdevice. To compile a reference build, that copy is swapped in memory for the altered
// one (see frontend/build/libdevice.h).
#pragma once

#include <stdbool.h>

// Has NVRTC see the altered library or the true one, and says whether that worked. No compilation may be under way.
bool sb_nvrtc_hide_math(bool is_hidden);
