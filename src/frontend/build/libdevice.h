// A copy of NVIDIA's math library in which the functions that a reference build keeps as calls have other names. A
// program compiled against it is left with calls to __nv_sin and the like, while floor, fabs or sqrt are inlined as
// ever.
#pragma once

#include "base/arena.h"

// Alters the bitcode in place. Raises if it is not laid out as expected.
void sb_libdevice_hide(unsigned char *bitcode, size_t size);

// CUDA C which, compiled against the altered library, defines each kept function that `ptx` declares, with the card's
// own body. Empty if there is none.
const char *sb_libdevice_definitions(sb_arena *arena, const char *ptx);

// Lets every translation unit bring its own copy of those definitions, by altering their PTX in place.
const char *sb_libdevice_weaken(char *ptx);
