// What GCC's offload compiler needs that is particular to it.
//
// Its OpenMP kernels bring a runtime of their own. Each OpenMP thread is a whole warp whose lanes all do the same,
// outside simd loops; its stack lies in one huge allocation, and its team's records on the heap. The pass leaves that
// runtime to run, but moves its memory into the block's shared memory, where it is no result and costs no copy.
#pragma once

#include "ptx/ir.h"

bool sb_is_from_gcc(const char *ptx, size_t length);

// As sb_ptx_parse. GCC counts on a warp's lanes meeting again after a vector loop, and only marks the place with a
// comment; here that becomes a warp sync.
sb_module *sb_gcc_parse(sb_arena *arena, const char *ptx, size_t length);

// As sb_ptx_link, but `modules` has room for one more. Sets `openmp_stack` and `has_simd` in each OpenMP kernel.
sb_module *sb_gcc_link(sb_arena *arena, sb_module **modules, size_t count);

// The dynamic shared memory that a block of this many warps then needs; 0 for any other kernel.
uint32_t sb_openmp_shared(const sb_function *kernel, uint32_t warps);
