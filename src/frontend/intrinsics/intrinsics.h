// Calls into libsamebits, as a reference build has them, become single operations: see semantics/intrinsics.h.
//
// Under nvcc and NVRTC, include/samebits/twin.h makes those calls, to functions that nothing defines. Fortran's are to
// those of fortran/procedures.h.
#pragma once

#include "ptx/ir.h"

// Whether this is one of the modules of libsamebits/src/device, which give the same bits everywhere.
bool sb_is_library_module(const char *ptx, size_t length);

// Whether the module has such calls that nothing defines, so that ptxas can only take it as one to link.
bool sb_offers_cures_whole(const sb_module *module);

// Gives the function a new body, if it has any such call. Raises.
void sb_take_cures_whole(sb_arena *arena, sb_function *function);

// Whether this declares one of the calls that include/samebits/twin.h offers.
bool sb_is_offered_whole(const sb_function *function);
