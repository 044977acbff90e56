#include "base/layout.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static const struct {
    char kind;
    uint8_t size;
    const char *names[6];
} types[] = {
    {'f', 8, {"float64", "f8", "double", "f64", "real64", "real*8"}},
    {'f', 4, {"float32", "f4", "float", "f32", "real32", "real*4"}},
    {'f', 2, {"float16", "f2", "half"}},
    {'V', 2, {"bfloat16", "V2", "bf16"}},
    {'c', 16, {"complex128", "c16", "complex*16"}},
    {'c', 8, {"complex64", "c8", "complex*8"}},
    {'d', 16, {"double-double"}},
    {'i', 8, {"int64", "i8", "i64", "long", "integer*8"}},
    {'i', 4, {"int32", "i4", "i32", "int", "integer*4"}},
    {'i', 2, {"int16", "i2", "i16", "short", "integer*2"}},
    {'i', 1, {"int8", "i1", "integer*1"}},
    {'u', 8, {"uint64", "u8", "u64"}},
    {'u', 4, {"uint32", "u4", "u32", "unsigned"}},
    {'u', 2, {"uint16", "u2", "u16"}},
    {'u', 1, {"uint8", "u1"}},
    {'b', 1, {"bool", "b1"}},
};

sb_dtype sb_dtype_named(const char *name)
{
    bool is_big_endian = *name == '>';
    name += *name && strchr("<>=|", *name);
    // NumPy's U is text, so the short codes keep their case.
    int (*compare)(const char *, const char *) = strlen(name) > 3 ? strcasecmp : strcmp;
    for (size_t i = 0; i < SB_COUNT(types); i++)
        for (size_t j = 0; j < SB_COUNT(types[i].names) && types[i].names[j]; j++)
            if (compare(name, types[i].names[j]) == 0)
                return (sb_dtype){types[i].kind, types[i].size, is_big_endian};
    return (sb_dtype){0};
}

const char *sb_dtype_name(sb_dtype type)
{
    for (size_t i = 0; i < SB_COUNT(types); i++)
        if (types[i].kind == type.kind && types[i].size == type.size)
            return types[i].names[0];
    return type.kind == 'S' || type.kind == 'U' ? "string" : "";
}

bool sb_add_axis(sb_layout *layout, uint64_t extent)
{
    const uint64_t most = UINT64_C(1) << 56;
    if (layout->axes == SB_MOST_SAVED_AXES || extent > most || (extent && layout->count > most / extent))
        return false;
    layout->shape[layout->axes++] = extent;
    layout->count *= extent;
    return true;
}

const char *sb_shape_words(sb_arena *arena, const sb_layout *layout)
{
    const char *words = "";
    for (int axis = 0; axis < layout->axes; axis++)
        words = sb_arena_format(arena, "%s%s%" PRIu64, words, axis ? ", " : "", layout->shape[axis]);
    return sb_arena_format(arena, "(%s%s)", words, layout->axes == 1 ? "," : "");
}

uint64_t sb_column_major_position(const sb_layout *layout, uint64_t index)
{
    uint64_t position = 0;
    for (int axis = layout->axes; axis-- > 0; index /= layout->shape[axis])
        position = position * layout->shape[axis] + index % layout->shape[axis];
    return position;
}

sb_layout sb_transposed(const sb_layout *layout)
{
    sb_layout reversed = *layout;
    reversed.is_column_major = !layout->is_column_major;
    for (int axis = 0; axis < layout->axes; axis++)
        reversed.shape[axis] = layout->shape[layout->axes - 1 - axis];
    return reversed;
}

#define REVERSE_EACH(bits)                                                                                             \
    for (char *at = elements; at < end; at += (bits) / 8) {                                                            \
        uint##bits##_t word;                                                                                           \
        memcpy(&word, at, sizeof word);                                                                                \
        word = __builtin_bswap##bits(word);                                                                            \
        memcpy(at, &word, sizeof word);                                                                                \
    }

void sb_to_native_order(sb_dtype type, void *elements, size_t count)
{
    const char *end = (char *)elements + count * type.size;
    size_t width = type.kind == 'U'                       ? sizeof(uint32_t)
                   : type.kind == 'c' || type.kind == 'd' ? type.size / 2
                                                          : type.size;
    switch (type.is_big_endian && type.kind != 'S' ? width : 1) {
    case 2: REVERSE_EACH(16) break;
    case 4: REVERSE_EACH(32) break;
    case 8: REVERSE_EACH(64) break;
    default: break;
    }
}
