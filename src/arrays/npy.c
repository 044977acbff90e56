#include "arrays/npy.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char damaged[] = "its header is damaged", save_again[] = "Save the array with numpy.save";

static _Noreturn void reject(const char *name, const char *reason, const char *advice)
{
    sb_raise(SB_MALFORMED, "cannot use %s: %s. %s", name, reason, advice);
}

// The text after a key of the header's dictionary.
static const char *field(const char *name, const char *header, const char *key)
{
    const char *found = strstr(header, key);
    if (!found)
        reject(name, damaged, save_again);
    found += strlen(key);
    return found + strspn(found, "'\": (");
}

// From a code such as <U12; of kind 0 for any other.
static sb_dtype string_type(const char *code)
{
    enum { LONGEST = 1 << 28 };
    unsigned long length = *code && (code[1] == 'S' || code[1] == 'U') ? strtoul(code + 2, NULL, 10) : 0;
    if (!length || length > LONGEST)
        return (sb_dtype){0};
    return (sb_dtype){code[1], (uint32_t)(code[1] == 'U' ? length * sizeof(uint32_t) : length), *code == '>'};
}

static sb_dtype read_type(sb_arena *arena, const char *name, const char *description)
{
    if (sb_starts_with(description, "[('double_double', '<c16')]"))
        return sb_dtype_named("double-double");
    if (*description == '[')
        reject(name, "it is a structured array, with named fields", "Save each field as an array of its own");
    const char *code = sb_arena_text(arena, description, strcspn(description, "'\""));
    sb_dtype type = string_type(code).kind ? string_type(code) : sb_dtype_named(code);
    if (!type.kind && strchr(code, 'O'))
        reject(name, "it holds Python objects, not numbers", "Convert it with .astype(float) before saving");
    if (!type.kind)
        reject(name, sb_arena_format(arena, "its type, %.20s, is not one of integers or reals of up to 64 bits", code),
               "Convert it with .astype() before saving");
    return type;
}

static void read_shape(const char *name, const char *text, sb_layout *layout)
{
    while (*text != ')') {
        char *end;
        if (!isdigit((unsigned char)*text) || !sb_add_axis(layout, strtoull(text, &end, 10)))
            reject(name, damaged, save_again);
        text = end + strspn(end, "L, ");
    }
}

bool sb_is_npy(const char *bytes, size_t size)
{
    return size >= 6 && memcmp(bytes, "\x93NUMPY", 6) == 0;
}

sb_layout sb_read_npy_header(sb_arena *arena, const char *name, const char *bytes, uint64_t size, uint64_t *start)
{
    enum { VERSION = 6, LENGTH = 8, PREFIX = 12 };
    static const char write_again[] = "See that the program which wrote it finished, and that the disk had room";
    if (!sb_is_npy(bytes, size))
        reject(name,
               size > 1 && memcmp(bytes, "PK", 2) == 0 ? "it is an .npz archive, not one array"
                                                       : "it is not a .npy file",
               save_again);
    if (size < PREFIX)
        reject(name, "it is cut short (truncated) within its header", write_again);
    if (bytes[VERSION] < 1 || bytes[VERSION] > 3)
        reject(name, "it is in a version of the format other than 1, 2 and 3", save_again);
    size_t length = 0, prefix = bytes[VERSION] == 1 ? PREFIX - 2 : PREFIX;
    memcpy(&length, bytes + LENGTH, prefix - LENGTH);
    *start = prefix + length;
    if (*start > size)
        reject(name, "it is cut short (truncated) within its header", write_again);
    if (*start > SB_LONGEST_NPY_HEADER)
        reject(name, "its header is longer than 64 KiB", save_again);

    const char *header = sb_arena_text(arena, bytes + prefix, length);
    sb_layout layout = {read_type(arena, name, field(name, header, "descr")), .count = 1};
    layout.is_column_major = *field(name, header, "fortran_order") == 'T';
    read_shape(name, field(name, header, "shape"), &layout);
    uint64_t present = (size - *start) / layout.type.size;
    if (present < layout.count)
        reject(name,
               sb_arena_format(arena, "it is cut short (truncated), with %" PRIu64 " of its %" PRIu64 " elements",
                               present, layout.count),
               write_again);
    return layout;
}
