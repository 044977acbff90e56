// Describes 1-D and 2-D copies as 3-D ones, and finds the address range that a copy or a fill touches.
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

CUDA_MEMCPY3D sb_line_as_volume(CUmemorytype to_type, uint64_t to, CUmemorytype from_type, uint64_t from, size_t size);
CUDA_MEMCPY3D sb_plane_as_volume(const CUDA_MEMCPY2D *plane);

// The source or the destination of a copy or a fill, from the first byte of its first row to the end of its last.
typedef struct sb_range {
    uint64_t start;
    size_t size;
    bool must_be_known; // the program says that it is the device's memory
    bool exceeds_pitch;
} sb_range;

sb_range sb_copy_source(const CUDA_MEMCPY3D *copy);
sb_range sb_copy_destination(const CUDA_MEMCPY3D *copy);
sb_range sb_fill_destination(const CUDA_MEMSET_NODE_PARAMS *fill);
