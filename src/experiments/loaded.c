#include "experiments/loaded.h"

#include "arrays/stored.h"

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

typedef struct loading {
    sb_arena *arena;
    sb_file_options options;
    bool is_column_major;
    sb_file file;
    sb_loaded array;
} loading;

static void load(void *context)
{
    loading *l = context;
    sb_open_file(l->arena, &l->options, &l->file);
    sb_stored stored = sb_stored_in(l->arena, &l->file);
    sb_type type = device_type(stored.layout.type);
    const char *fault = !type                                     ? "it holds neither real numbers nor integers"
                        : stored.layout.axes > SB_MOST_DIMENSIONS ? "it has more than 8 dimensions"
                        : !stored.layout.count                    ? "the array is empty"
                                                                  : NULL;
    if (fault)
        sb_raise(SB_MALFORMED, "cannot use %s: %s. Save an array such as a kernel takes", stored.name, fault);
    l->array = (sb_loaded){type, stored.layout, sb_read_whole(l->arena, &stored, l->is_column_major)};
}

static void close_file(void *context)
{
    sb_close_file(&((loading *)context)->file);
}

sb_loaded sb_load_array(sb_arena *arena, const char *path, bool is_column_major)
{
    // With bfloat16 named, untyped pairs of bytes are refused here, and not with advice about an option of diff's.
    loading l = {arena, {path, path, .format = SB_FORMAT_NPY, .type = sb_dtype_named("bfloat16")}, is_column_major};
    sb_finally(load, close_file, &l);
    return l.array;
}
