// Adapts the PTX of GCC's offload compiler.
//
// Its OpenMP kernels bring their own runtime. Each OpenMP thread is a warp, whose lanes all do the same outside simd
// loops. Its stack is part of one huge allocation, and its team's records are on the heap. The runtime runs as it is,
// but its memory is moved to shared memory, so that it is neither compared as a result nor copied for replays.
#pragma once

#include "ptx/ir.h"

bool sb_is_from_gcc(const char *ptx, size_t length);

// As sb_ptx_parse. GCC relies on a warp reconverging after a vector loop, but marks the place only with a comment; here
// that becomes a warp sync.
sb_module *sb_gcc_parse(sb_arena *arena, const char *ptx, size_t length);

// As sb_ptx_link, but `modules` has room for one more. Sets `openmp_stack` and `has_simd` in each OpenMP kernel.
sb_module *sb_gcc_link(sb_arena *arena, sb_module **modules, size_t count);

// The dynamic shared memory that a block of this many warps then needs; 0 for any other kernel.
uint32_t sb_openmp_shared(const sb_function *kernel, uint32_t warps);
