// Which bytes of its parameters and of memory a launch reads, under any arithmetic that a replay may give it. These
// raise.
#pragma once

#include "device/capture.h"
#include "kernels/image.h"

typedef struct sb_reads {
    bool is_touched; // read, written or nearly hit
    uint8_t *bits;   // one for each byte, the lowest first; NULL if none was read
} sb_reads;

// Runs the launch on copies of the buffers, and gives a record for each of them.
sb_reads *sb_memory_reads(sb_arena *arena, sb_kernel *kernel, const sb_launch *launch, const sb_standalone *standalone);

// A copy of the parameters in which every byte that the kernel never loads is zero.
const void *sb_parameters_read(sb_arena *arena, const sb_kernel *kernel, const void *parameters);
