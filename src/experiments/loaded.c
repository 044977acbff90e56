#include "experiments/loaded.h"

#include "arrays/npy.h"
#include "base/files.h"

#include <string.h>

static sb_type device_type(sb_dtype type)
{
    static const sb_type reals[] = {SB_TYPE_NONE, SB_TYPE_F16, SB_TYPE_F32, SB_TYPE_F64},
                         integers[] = {SB_TYPE_S8, SB_TYPE_S16, SB_TYPE_S32, SB_TYPE_S64},
                         naturals[] = {SB_TYPE_U8, SB_TYPE_U16, SB_TYPE_U32, SB_TYPE_U64};
    if (!strchr("fiub", type.kind))
        return SB_TYPE_NONE;
    return (type.kind == 'f' ? reals : type.kind == 'i' ? integers : naturals)[__builtin_ctz(type.size)];
}

sb_loaded sb_load_array(sb_arena *arena, const char *path)
{
    size_t size;
    uint64_t start;
    const char *file = sb_read(arena, path, &size);
    sb_layout layout = sb_read_npy_header(arena, path, file, size, &start);
    sb_loaded array = {device_type(layout.type), (uint32_t)layout.axes, .count = layout.count};
    const char *fault = !array.type                        ? "it holds neither real numbers nor integers"
                        : layout.axes > SB_MOST_DIMENSIONS ? "it has more than 8 dimensions"
                        : !layout.count                    ? "the array is empty"
                                                           : NULL;
    if (fault)
        sb_raise(SB_MALFORMED, "cannot use %s: %s. Save an array such as a kernel takes", path, fault);
    memcpy(array.shape, layout.shape, array.dimensions * sizeof *array.shape);
    size_t width = layout.type.size;
    array.bytes = sb_arena_alloc(arena, array.count, width);
    for (size_t i = 0; i < array.count; i++)
        memcpy(array.bytes + i * width,
               file + start + (layout.is_column_major ? sb_column_major_position(&layout, i) : i) * width, width);
    sb_to_native_order(layout.type, array.bytes, array.count);
    return array;
}
