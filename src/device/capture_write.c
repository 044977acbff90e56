#include "device/capture.h"
#include "report/json.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

const sb_output_kind sb_capture_output = {"--capture", "a capture", {SB_CAPTURE_MARK}};

const char *sb_capture_kind_name(unsigned kind)
{
    static const char *const names[] = {
        [SB_MEMORY_DEVICE] = "device",   [SB_MEMORY_VARIABLE] = "variable", [SB_MEMORY_HEAP] = "heap",
        [SB_MEMORY_MANAGED] = "managed", [SB_MEMORY_PINNED] = "pinned",     [SB_MEMORY_REGISTERED] = "registered"};
    return kind < SB_COUNT(names) ? names[kind] : NULL;
}

const char *sb_capture_type_name(unsigned type)
{
#define SB_TYPE(name, spelling, ...)                                                                                   \
    if (type == SB_TYPE_##name)                                                                                        \
        return spelling;
#include "ptx/types.def"
#undef SB_TYPE
    return type == SB_TYPE_NONE ? "" : NULL;
}

// The blobs that follow the description, in the order in which it mentions them.
typedef struct writer {
    sb_arena *arena;
    SB_LIST(sb_slice) blobs;
    size_t size;
} writer;

static json_t *blob(writer *out, const void *bytes, size_t size)
{
    if (!bytes)
        return json_null();
    SB_PUSH(out->arena, out->blobs, (sb_slice){bytes, size});
    out->size += size;
    return json_pack("[II]", (json_int_t)(out->size - size), (json_int_t)size);
}

static json_t *texts(writer *out, const sb_slice *items, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, blob(out, items[i].bytes, items[i].length));
    return list;
}

static json_t *text_or_null(const char *text)
{
    return text ? sb_json_text(text) : json_null();
}

static json_t *place(sb_place at)
{
    return at.file ? json_pack("[oi]", sb_json_text(at.file), at.line) : json_null();
}

static json_t *dimensions(sb_dimensions size)
{
    return json_pack("[III]", (json_int_t)size.x, (json_int_t)size.y, (json_int_t)size.z);
}

static json_t *numbers(const int64_t *items, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(items[i]));
    return list;
}

static json_t *arrays(const sb_request *request)
{
    json_t *list = json_array();
    for (const sb_array_view *array = request->arrays; array != request->arrays + request->array_count; array++)
        json_array_append_new(list, json_pack("{so sI ss sI so so}", "name", sb_json_text(array->name), "address",
                                              (json_int_t)array->address, "type", sb_capture_type_name(array->type),
                                              "element_size", (json_int_t)array->element_size, "shape",
                                              numbers(array->shape, array->dimensions), "strides",
                                              numbers(array->strides, array->dimensions)));
    return list;
}

static json_t *memory(writer *out, const sb_standalone *launch)
{
    json_t *list = json_array();
    SB_EACH (buffer, launch->buffers) {
        json_t *bytes = blob(out, buffer->bytes, buffer->size);
        json_t *written = blob(out, buffer->written, (buffer->size + 7) / 8);
        json_array_append_new(
            list, json_pack("{sI sI ss so so so so so}", "address", (json_int_t)buffer->address, "size",
                            (json_int_t)buffer->size, "kind", sb_capture_kind_name(buffer->kind), "variable",
                            text_or_null(buffer->variable), "bytes", bytes, "written", written, "allocated_at",
                            place(buffer->allocated_at), "freed_at", place(buffer->freed_at)));
    }
    return list;
}

static const char *describe(writer *out, const sb_capture *capture)
{
    const sb_standalone *launch = &capture->launch;
    const sb_request *request = &launch->request;
    json_t *whole =
        json_pack("{si so so so so sI sI sb so so}", "gpu", capture->gpu, "entry", sb_json_text(launch->entry), "name",
                  text_or_null(request->name), "grid", dimensions(request->grid), "block", dimensions(request->block),
                  "dynamic_shared", (json_int_t)request->dynamic_shared, "dynamic_shared_limit",
                  (json_int_t)request->dynamic_shared_limit, "cooperative", request->cooperative, "launched_at",
                  place(request->origin.place), "arrays", arrays(request));
    json_t *lines = json_array();
    SB_EACH (quotation, capture->quotations)
        json_array_append_new(
            lines, json_pack("{soso}", "at", place(quotation->place), "text", sb_json_text(quotation->text)));
    json_object_set_new(whole, "lines", lines);
    json_object_set_new(whole, "ptx", texts(out, launch->sources.ptx, launch->sources.ptx_count));
    json_object_set_new(whole, "twin", texts(out, launch->sources.reference, launch->sources.reference_count));
    json_object_set_new(whole, "parameters", blob(out, request->parameters ?: "", launch->parameter_size));
    json_object_set_new(whole, "memory", memory(out, launch));
    size_t size = json_dumpb(whole, NULL, 0, JSON_COMPACT);
    char *text = malloc(size + 1);
    if (text)
        text[json_dumpb(whole, text, size, JSON_COMPACT)] = '\0';
    json_decref(whole);
    const char *kept = sb_arena_text(out->arena, sb_need(text), size);
    free(text);
    return kept;
}

static void write_file(FILE *out, void *context)
{
    const sb_slice *frame = context;
    fprintf(out, SB_CAPTURE_MARK "%d\n", SB_CAPTURE_FORMAT);
    fwrite(frame->bytes, 1, frame->length, out);
}

void sb_capture_write(sb_arena *arena, const sb_capture *capture, const char *path)
{
    writer out = {arena};
    const char *description = describe(&out, capture);
    size_t size = strlen(description) + 1 + out.size;
    if (size > SB_LARGEST_CAPTURE)
        sb_raise(SB_UNSUPPORTED,
                 "the launch uses %zu MiB, and a capture holds %zu at most; run the program on a smaller problem",
                 size >> 20, SB_LARGEST_CAPTURE >> 20);
    char *plain = SB_NEW(arena, char, size), *end = stpcpy(plain, description) + 1;
    SB_EACH (part, out.blobs)
        end = mempcpy(end, part->bytes, part->length);

    char *frame = SB_NEW(arena, char, ZSTD_compressBound(size));
    ZSTD_CCtx *packer = sb_need(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    size_t packed = ZSTD_compress2(packer, frame, ZSTD_compressBound(size), plain, size);
    ZSTD_freeCCtx(packer);
    if (ZSTD_isError(packed))
        sb_raise(SB_MEMORY_EXHAUSTED, "cannot compress %s: %s", path, ZSTD_getErrorName(packed));
    sb_save_output(&sb_capture_output, path, write_file, &(sb_slice){frame, packed});
}
