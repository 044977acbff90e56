#include "explain/npy.h"

#include "base/system.h"

#include <stdlib.h>
#include <string.h>

static _Noreturn void reject(const char *path, const char *reason)
{
    sb_raise(SB_MALFORMED, "cannot use %s: %s. Save the array with numpy.save", path, reason);
}

// The text after a key of the header's dictionary.
static const char *field(const char *path, const char *header, const char *key)
{
    const char *found = strstr(header, key);
    if (!found)
        reject(path, "its header is damaged");
    found += strlen(key);
    return found + strspn(found, "'\": (");
}

static sb_type type_of(const char *description)
{
    static const struct {
        const char *code;
        sb_type type;
    } types[] = {{"f8", SB_TYPE_F64}, {"f4", SB_TYPE_F32}, {"f2", SB_TYPE_F16}, {"i8", SB_TYPE_S64},
                 {"i4", SB_TYPE_S32}, {"i2", SB_TYPE_S16}, {"i1", SB_TYPE_S8},  {"u8", SB_TYPE_U64},
                 {"u4", SB_TYPE_U32}, {"u2", SB_TYPE_U16}, {"u1", SB_TYPE_U8},  {"b1", SB_TYPE_U8}};
    for (size_t i = 0; *description && i < SB_COUNT(types); i++)
        if (strncmp(description + 1, types[i].code, 2) == 0 && strspn(description + 3, "'\""))
            return types[i].type;
    return SB_TYPE_NONE;
}

static void read_shape(const char *path, const char *text, sb_npy *array)
{
    array->count = 1;
    while (*text != ')') {
        char *end;
        size_t extent = strtoul(text, &end, 10);
        if (end == text || __builtin_mul_overflow(array->count, extent, &array->count))
            reject(path, "its header is damaged");
        if (array->dimensions == SB_MOST_DIMENSIONS)
            reject(path, "it has more than 8 dimensions");
        array->shape[array->dimensions++] = extent;
        text = end + strspn(end, "L, ");
    }
}

// Where element `index` of the row-major order lies in the column-major one.
static size_t transposed(const sb_npy *array, size_t index)
{
    size_t position = 0;
    for (uint32_t d = array->dimensions; d-- > 0; index /= array->shape[d])
        position = position * array->shape[d] + index % array->shape[d];
    return position;
}

sb_npy sb_read_npy(sb_arena *arena, const char *path)
{
    enum { PREFIX = 12 };
    size_t size;
    const char *file = sb_read(arena, path, &size);
    if (size < PREFIX || memcmp(file, "\x93NUMPY", 6) != 0)
        reject(path, strncmp(file, "PK", 2) == 0 ? "it is an .npz archive, not one array" : "it is not a .npy file");
    size_t length = 0, start = file[6] == 1 ? PREFIX - 2 : PREFIX;
    memcpy(&length, file + 8, start - 8);
    if (length > size - start)
        reject(path, "it is cut short");
    const char *header = sb_arena_text(arena, file + start, length), *description = field(path, header, "descr"),
               *data = file + start + length;

    sb_npy array = {type_of(description)};
    if (!array.type)
        reject(path, "it holds neither real numbers nor integers");
    read_shape(path, field(path, header, "shape"), &array);
    size_t width = sb_type_bits(array.type) / 8;
    if (array.count > (size - start - length) / width)
        reject(path, "it is cut short");
    if (!array.count)
        reject(path, "the array is empty");
    bool is_column_major = *field(path, header, "fortran_order") == 'T';
    array.bytes = sb_arena_alloc(arena, array.count, width);
    for (size_t i = 0; i < array.count; i++) {
        const char *element = data + (is_column_major ? transposed(&array, i) : i) * width;
        for (size_t byte = 0; byte < width; byte++)
            array.bytes[i * width + byte] = (uint8_t)element[*description == '>' ? width - 1 - byte : byte];
    }
    return array;
}
