#include "intercept/common/ranges.h"

CUDA_MEMCPY3D sb_line_as_volume(CUmemorytype to_type, uint64_t to, CUmemorytype from_type, uint64_t from, size_t size)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = from_type,
                           .srcHost = (const void *)from,
                           .srcDevice = from,
                           .dstMemoryType = to_type,
                           .dstHost = (void *)to,
                           .dstDevice = to,
                           .WidthInBytes = size,
                           .Height = 1,
                           .Depth = 1};
}

CUDA_MEMCPY3D sb_plane_as_volume(const CUDA_MEMCPY2D *plane)
{
#define SAME(field) .field = plane->field
    return (CUDA_MEMCPY3D){SAME(srcXInBytes),   SAME(srcY),     SAME(srcMemoryType), SAME(srcHost),
                           SAME(srcDevice),     SAME(srcPitch), SAME(dstXInBytes),   SAME(dstY),
                           SAME(dstMemoryType), SAME(dstHost),  SAME(dstDevice),     SAME(dstPitch),
                           SAME(WidthInBytes),  SAME(Height),   .Depth = 1};
#undef SAME
}

// `count` items of `size` bytes that lie `pitch` apart; SIZE_MAX if that overflows.
static size_t span_of(size_t size, size_t pitch, size_t count)
{
    size_t span;
    if (!size || !count)
        return 0;
    return __builtin_mul_overflow(pitch, count - 1, &span) || __builtin_add_overflow(span, size, &span) ? SIZE_MAX
                                                                                                        : span;
}

#define END_OF(copy, end)                                                                                              \
    (sb_range)                                                                                                         \
    {                                                                                                                  \
        ((copy)->end##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(copy)->end##Host : (copy)->end##Device) +         \
            ((copy)->end##Z * (copy)->end##Height + (copy)->end##Y) * (copy)->end##Pitch + (copy)->end##XInBytes,      \
            span_of(span_of((copy)->WidthInBytes, (copy)->end##Pitch, (copy)->Height),                                 \
                    (copy)->end##Pitch *(copy)->end##Height, (copy)->Depth),                                           \
            (copy)->end##MemoryType == CU_MEMORYTYPE_DEVICE,                                                           \
            (((copy)->Height > 1 || (copy)->Depth > 1) &&                                                              \
             (copy)->end##Pitch < (copy)->end##XInBytes + (copy)->WidthInBytes) ||                                     \
                ((copy)->Depth > 1 && (copy)->end##Height < (copy)->end##Y + (copy)->Height)                           \
    }

sb_range sb_copy_source(const CUDA_MEMCPY3D *copy)
{
    return copy->srcMemoryType == CU_MEMORYTYPE_ARRAY ? (sb_range){0} : END_OF(copy, src);
}

sb_range sb_copy_destination(const CUDA_MEMCPY3D *copy)
{
    return copy->dstMemoryType == CU_MEMORYTYPE_ARRAY ? (sb_range){0} : END_OF(copy, dst);
}

sb_range sb_fill_destination(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    size_t row = span_of(fill->elementSize, fill->elementSize, fill->width);
    return (sb_range){fill->dst, span_of(row, fill->pitch, fill->height), true, fill->height > 1 && fill->pitch < row};
}
