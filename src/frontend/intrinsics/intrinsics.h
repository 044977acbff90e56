// Turns a reference build's calls into libsamebits into intrinsics, which semantics/intrinsics.h describes.
//
// Under nvcc and NVRTC, samebits/twin.h makes those calls, to placeholders that nothing defines. Fortran calls the
// functions of fortran/procedures.h. All of these raise.
#pragma once

#include "ptx/ir.h"

bool sb_is_placeholder(sb_arena *arena, const sb_function *function);

// Whether the module declares an intrinsic without defining it, so that ptxas can compile it only as relocatable code.
bool sb_declares_intrinsics(sb_arena *arena, const sb_module *module);

// Gives the function a new body, if it has any such call.
void sb_replace_intrinsic_calls(sb_arena *arena, sb_function *function);
