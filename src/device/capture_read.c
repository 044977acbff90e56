#include "base/files.h"
#include "base/text.h"
#include "device/capture.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum {
    LONGEST_DESCRIPTION = 64 << 20,
    MOST_ITEMS = 1 << 16, // in any one list
    MOST_LINES = 1 << 20, // in a source file
    OLDEST_GPU = 10,
    NEWEST_GPU = 999,
    BEST_RATIO = 1 << 15, // of Zstandard: four bytes for a block of 128 KiB
};

static const json_int_t highest_address = (json_int_t)1 << 57;

typedef struct reader {
    sb_arena *arena;
    const char *path;
    sb_slice blobs;
    json_t *description;
    sb_capture capture;
} reader;

static _Noreturn void damaged(const reader *in, const char *what)
{
    sb_raise(SB_MALFORMED, "%s is a damaged capture: %s. Copy it again, or make a new one with --capture", in->path,
             what);
}

static _Noreturn void wrong(const reader *in, const char *key)
{
    damaged(in, sb_arena_format(in->arena, "its \"%s\" is missing or impossible", key));
}

static json_int_t bounded(const reader *in, const json_t *value, const char *key, json_int_t least, json_int_t most)
{
    if (!json_is_integer(value) || json_integer_value(value) < least || json_integer_value(value) > most)
        wrong(in, key);
    return json_integer_value(value);
}

static json_int_t number(const reader *in, const json_t *object, const char *key, json_int_t least, json_int_t most)
{
    return bounded(in, json_object_get(object, key), key, least, most);
}

static const char *string(const reader *in, const json_t *value, const char *key)
{
    if (!json_is_string(value))
        wrong(in, key);
    return sb_arena_text(in->arena, json_string_value(value), json_string_length(value));
}

static const char *text(const reader *in, const json_t *object, const char *key)
{
    return string(in, json_object_get(object, key), key);
}

static bool is_null(const json_t *object, const char *key)
{
    return json_is_null(json_object_get(object, key));
}

static const json_t *list(const reader *in, const json_t *object, const char *key, size_t fewest, size_t most)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_array(value) || json_array_size(value) < fewest || json_array_size(value) > most)
        wrong(in, key);
    return value;
}

static unsigned named(const reader *in, const json_t *object, const char *key, const char *(*name_of)(unsigned))
{
    const char *name = text(in, object, key);
    for (unsigned choice = 0; name_of(choice); choice++)
        if (strcmp(name_of(choice), name) == 0)
            return choice;
    wrong(in, key);
}

static sb_slice blob(const reader *in, const json_t *value, const char *key)
{
    json_int_t start = bounded(in, json_array_get(value, 0), key, 0, (json_int_t)in->blobs.length);
    json_int_t size = bounded(in, json_array_get(value, 1), key, 0, (json_int_t)in->blobs.length - start);
    return (sb_slice){in->blobs.bytes + start, (size_t)size};
}

static const uint8_t *blob_of_size(const reader *in, const json_t *object, const char *key, size_t size)
{
    if (is_null(object, key))
        return NULL;
    sb_slice found = blob(in, json_object_get(object, key), key);
    if (found.length != size)
        wrong(in, key);
    return (const uint8_t *)found.bytes;
}

// Blobs may overlap, so their sum is bounded too.
static const sb_slice *texts(const reader *in, const char *key, size_t fewest, size_t *count)
{
    const json_t *items = list(in, in->description, key, fewest, MOST_ITEMS);
    sb_slice *found = SB_NEW(in->arena, sb_slice, *count = json_array_size(items));
    for (size_t i = 0, total = 0; i < *count; i++) {
        found[i] = blob(in, json_array_get(items, i), key);
        if ((total += found[i].length) > in->blobs.length)
            wrong(in, key);
        found[i].bytes = sb_arena_text(in->arena, found[i].bytes, found[i].length);
    }
    return found;
}

static sb_place place(const reader *in, const json_t *object, const char *key)
{
    if (is_null(object, key))
        return (sb_place){0};
    const json_t *pair = list(in, object, key, 2, 2);
    return (sb_place){string(in, json_array_get(pair, 0), key),
                      (int)bounded(in, json_array_get(pair, 1), key, 0, MOST_LINES)};
}

static sb_dimensions dimensions(const reader *in, const char *key)
{
    const json_t *items = list(in, in->description, key, 3, 3);
    return (sb_dimensions){(uint32_t)bounded(in, json_array_get(items, 0), key, 0, UINT32_MAX),
                           (uint32_t)bounded(in, json_array_get(items, 1), key, 0, UINT32_MAX),
                           (uint32_t)bounded(in, json_array_get(items, 2), key, 0, UINT32_MAX)};
}

static sb_array_view array(const reader *in, const json_t *item)
{
    const json_t *shape = list(in, item, "shape", 0, SB_MOST_DIMENSIONS);
    size_t count = json_array_size(shape);
    const json_t *strides = list(in, item, "strides", count, count);
    sb_array_view found = {.address = (uint64_t)number(in, item, "address", LLONG_MIN, LLONG_MAX),
                           .type = (sb_type)named(in, item, "type", sb_capture_type_name),
                           .element_size = (uint32_t)number(in, item, "element_size", 0, INT32_MAX),
                           .dimensions = (uint32_t)count};
    (void)snprintf(found.name, sizeof found.name, "%s", text(in, item, "name"));
    for (size_t i = 0; i < count; i++) {
        found.shape[i] = bounded(in, json_array_get(shape, i), "shape", 0, highest_address);
        found.strides[i] = bounded(in, json_array_get(strides, i), "strides", -highest_address, highest_address);
        if (found.shape[i] && llabs(found.strides[i]) > highest_address / found.shape[i])
            wrong(in, "strides");
    }
    return found;
}

static sb_buffer buffer(const reader *in, const json_t *item)
{
    size_t size = (size_t)number(in, item, "size", 0, (json_int_t)SB_LARGEST_CAPTURE);
    return (sb_buffer){(uint64_t)number(in, item, "address", 1, highest_address),
                       size,
                       (sb_memory_kind)named(in, item, "kind", sb_capture_kind_name),
                       is_null(item, "variable") ? NULL : text(in, item, "variable"),
                       blob_of_size(in, item, "bytes", size),
                       blob_of_size(in, item, "written", (size + 7) / 8),
                       place(in, item, "allocated_at"),
                       place(in, item, "freed_at")};
}

static sb_request request(const reader *in)
{
    const json_t *whole = in->description, *items = list(in, whole, "arrays", 0, MOST_ITEMS);
    sb_array_view *arrays = SB_NEW(in->arena, sb_array_view, json_array_size(items));
    for (size_t i = 0; i < json_array_size(items); i++)
        arrays[i] = array(in, json_array_get(items, i));
    return (sb_request){.name = is_null(whole, "name") ? NULL : text(in, whole, "name"),
                        .grid = dimensions(in, "grid"),
                        .block = dimensions(in, "block"),
                        .dynamic_shared = (uint32_t)number(in, whole, "dynamic_shared", 0, UINT32_MAX),
                        .dynamic_shared_limit = (uint32_t)number(in, whole, "dynamic_shared_limit", 0, 1 << 20),
                        .cooperative = json_is_true(json_object_get(whole, "cooperative")),
                        .arrays = arrays,
                        .array_count = json_array_size(items),
                        .origin.place = place(in, whole, "launched_at")};
}

static void interpret(void *context)
{
    reader *in = context;
    const json_t *whole = in->description;
    sb_standalone *launch = &in->capture.launch;
    in->capture.gpu = (int)number(in, whole, "gpu", OLDEST_GPU, NEWEST_GPU);
    launch->entry = text(in, whole, "entry");
    launch->sources.ptx = texts(in, "ptx", 1, &launch->sources.ptx_count);
    launch->sources.reference = texts(in, "twin", 0, &launch->sources.reference_count);
    launch->request = request(in);
    sb_slice parameters = blob(in, json_object_get(whole, "parameters"), "parameters");
    launch->request.parameters = sb_arena_text(in->arena, parameters.bytes, parameters.length);
    launch->parameter_size = parameters.length;

    const json_t *items = list(in, whole, "memory", 0, MOST_ITEMS);
    for (size_t i = 0, total = 0; i < json_array_size(items); i++) {
        sb_buffer found = buffer(in, json_array_get(items, i));
        if ((total += found.bytes ? found.size : 0) > in->blobs.length)
            wrong(in, "memory");
        SB_PUSH(in->arena, launch->buffers, found);
    }
    items = list(in, whole, "lines", 0, MOST_LINES);
    for (size_t i = 0; i < json_array_size(items); i++) {
        sb_quotation found = {place(in, json_array_get(items, i), "at"), text(in, json_array_get(items, i), "text")};
        if (!found.place.file || !found.place.line)
            wrong(in, "at");
        SB_PUSH(in->arena, in->capture.quotations, found);
    }
}

// What follows the file's first line.
static sb_slice frame_of(const reader *in)
{
    size_t size = 0;
    const char *file = sb_try_read(in->arena, in->path, ZSTD_compressBound(SB_LARGEST_CAPTURE), &size);
    if (!file)
        sb_raise(SB_INVALID, "cannot read %s: %s", in->path, strerror(errno));
    if (!sb_starts_with(file, SB_CAPTURE_MARK))
        sb_raise(SB_MALFORMED,
                 "%s is neither a program that may be executed nor a file written by --capture. If it is a program, "
                 "use chmod +x, or name what runs it",
                 in->path);
    char *end = NULL;
    long format = strtol(file + strlen(SB_CAPTURE_MARK), &end, 10);
    if (*end != '\n')
        damaged(in, "its first line is not whole");
    if (format != SB_CAPTURE_FORMAT)
        sb_raise(SB_UNSUPPORTED, "%s is a capture of format %ld, and this samebits reads format %d; upgrade samebits",
                 in->path, format, SB_CAPTURE_FORMAT);
    return (sb_slice){end + 1, size - (size_t)(end + 1 - file)};
}

static sb_slice unpack(const reader *in, sb_slice frame)
{
    size_t packed = ZSTD_findFrameCompressedSize(frame.bytes, frame.length);
    if (packed != frame.length)
        damaged(in, ZSTD_isError(packed) ? "it is cut short, or its bytes were changed" : "other bytes follow its end");
    unsigned long long size = ZSTD_getFrameContentSize(frame.bytes, frame.length);
    if (size > SB_LARGEST_CAPTURE || size / BEST_RATIO > frame.length)
        damaged(in, "it claims an impossible size");
    char *plain = SB_NEW(in->arena, char, size + 1);
    if (ZSTD_decompress(plain, size, frame.bytes, frame.length) != size)
        damaged(in, "its bytes were changed");
    return (sb_slice){plain, size};
}

static void drop_description(void *context)
{
    json_decref(((reader *)context)->description);
}

sb_capture sb_capture_read(sb_arena *arena, const char *path)
{
    reader in = {arena, path};
    sb_slice plain = unpack(&in, frame_of(&in));
    size_t length = strlen(plain.bytes);
    if (length < plain.length && length <= LONGEST_DESCRIPTION)
        in.description = json_loadb(plain.bytes, length, JSON_REJECT_DUPLICATES, NULL);
    if (!in.description)
        damaged(&in, "it does not begin with a description in JSON");
    in.blobs = (sb_slice){plain.bytes + length + 1, plain.length - length - 1};
    sb_finally(interpret, drop_description, &in);
    return in.capture;
}
