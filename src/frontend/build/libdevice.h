// A reference build keeps calls to __nv_sin and the like, while floor, fabs or sqrt are inlined as usual. Neither cicc
// nor NVRTC has an option for that, and both bind math functions to libdevice after the source's own macros and
// definitions. So the program is compiled against a copy of libdevice in which those functions have other names.
//
// That depends on how NVIDIA stores libdevice, and only this module does. With a toolkit that stores it otherwise,
// these functions raise SB_UNSUPPORTED.
#pragma once

#include "base/arena.h"

// Renames the functions in a file's bitcode, in place.
void sb_libdevice_rename(char *bitcode, size_t size);

// NVRTC takes no file, so these two alter and restore its own copy in memory. `nvrtc` is any address in that library.
// No compilation may be under way.
void sb_libdevice_rename_loaded(const void *nvrtc);
void sb_libdevice_restore_loaded(void);

// Compiles CUDA C against the renamed library to relocatable PTX. Raises.
typedef char *sb_compile_source(void *context, const char *source);

// Checks by a small compilation that the compiler really uses the renamed library.
void sb_libdevice_probe(sb_compile_source *compile, void *context);

// PTX with libdevice's body for each function that `ptx` still calls; empty if there is none.
const char *sb_libdevice_bodies(sb_arena *arena, const char *ptx, sb_compile_source *compile, void *context);
