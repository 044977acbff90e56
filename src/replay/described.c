#include "replay/described.h"

#include "base/bits.h"
#include "base/demangle.h"
#include "base/files.h"
#include "base/reference.h"
#include "base/save.h"
#include "base/text.h"
#include "engine/engine.h"
#include "experiments/loaded.h"
#include "ptx/table.h"

#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#define LARGEST_ARRAY (UINT64_C(1) << 36)

typedef struct fetch {
    uint64_t address;
    size_t size;
    const char *path; // to save it in, or NULL
} fetch;

typedef struct reader {
    sb_session *session;
    sb_arena *arena;
    const char *ptx_path, *path;
    json_t *description;
    const char *where; // for messages: the file, and the argument in hand
    bool is_fortran;
    SB_LIST(sb_array_view) arrays;
    SB_LIST(fetch) fetches;
} reader;

__attribute__((format(printf, 2, 3))) static _Noreturn void reject(const reader *state, const char *format, ...)
{
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    sb_raise(SB_INVALID, "%s: %s", state->where, reason);
}

// Unpacks with jansson's format. `keys` is what to say if the object does not match it.
static void unpack(const reader *state, json_t *object, const char *keys, const char *format, ...)
{
    json_error_t error;
    va_list arguments;
    va_start(arguments, format);
    int failed = json_vunpack_ex(object, &error, JSON_STRICT, format, arguments);
    va_end(arguments);
    if (failed)
        reject(state, "%s. It takes %s", error.text, keys);
}

// A number, or a list of at most `most`. Returns how many.
static uint32_t read_counts(const reader *state, const json_t *value, const char *key, int64_t *counts, uint32_t most)
{
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    bool is_good = count >= 1 && count <= most;
    for (size_t i = 0; is_good && i < count; i++) {
        counts[i] = json_integer_value(json_is_array(value) ? json_array_get(value, i) : value);
        is_good = counts[i] >= 1 && counts[i] <= UINT32_MAX;
    }
    if (!is_good)
        reject(state, "\"%s\" must be a whole number from 1 to 4294967295, or a list of up to %u of them", key, most);
    return (uint32_t)count;
}

static sb_dimensions read_dimensions(const reader *state, const json_t *value, const char *key)
{
    int64_t counts[] = {1, 1, 1};
    read_counts(state, value, key, counts, 3);
    return (sb_dimensions){(uint32_t)counts[0], (uint32_t)counts[1], (uint32_t)counts[2]};
}

static sb_type read_type(const reader *state, const char *name)
{
    static const char *const names[] = {"f64", "f32", "f16", "s64", "s32", "s16", "s8", "u64", "u32", "u16", "u8"};
    for (size_t i = 0; name && i < SB_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return sb_type_named(name, strlen(name));
    reject(state, "\"type\" must be f64, f32, f16, s64, s32, s16, s8, u64, u32, u16 or u8");
}

static const char *beside_description(const reader *state, const char *file)
{
    return !file || *file == '/' || !strchr(state->path, '/')
               ? file
               : sb_arena_format(state->arena, "%s/%s", sb_folder_of(state->arena, state->path), file);
}

static uint64_t scalar_bits(const reader *state, const json_t *value, sb_type type)
{
    if (type == SB_TYPE_F16)
        reject(state, "give an f16 scalar by its bits, as a u16");
    if (!json_is_number(value))
        reject(state, "\"value\" must be a number");
    if (type == SB_TYPE_F64)
        return sb_bits_of_double(json_number_value(value));
    float single = (float)json_number_value(value);
    if (type == SB_TYPE_F32 && isfinite(single))
        return sb_bits_of_float(single);
    json_int_t whole = json_integer_value(value);
    uint64_t bits = (uint64_t)whole & sb_low_bits(sb_type_bits(type));
    bool fits = sb_kind_of(type) == SB_KIND_SIGNED ? sb_sign_extend(bits, sb_type_bits(type)) == whole
                                                   : whole >= 0 && bits == (uint64_t)whole;
    if (type == SB_TYPE_F32 || !json_is_integer(value) || !fits)
        reject(state, "\"value\" does not fit the type %s", sb_type_name(type));
    return bits;
}

// Sets the strides, and gives the size in bytes.
static size_t lay_out(const reader *state, sb_array_view *array)
{
    uint64_t size = array->element_size = sb_type_bits(array->type) / 8;
    for (uint32_t i = 0; i < array->dimensions; i++) {
        uint32_t d = state->is_fortran ? i : array->dimensions - 1 - i;
        array->lower[d] = 1;
        array->strides[d] = (int64_t)size;
        if (__builtin_mul_overflow(size, (uint64_t)array->shape[d], &size) || size > LARGEST_ARRAY)
            reject(state, "the array is larger than 64 GiB");
    }
    return size;
}

static const void *read_npy(const reader *state, const char *path, sb_array_view *array)
{
    sb_loaded file = sb_load_array(state->arena, path, state->is_fortran);
    array->type = file.type;
    array->dimensions = (uint32_t)file.layout.axes;
    for (uint32_t d = 0; d < array->dimensions; d++)
        array->shape[d] = (int64_t)file.layout.shape[d];
    return file.bytes;
}

static const void *read_raw(const reader *state, const char *path, sb_array_view *array)
{
    size_t size, width = sb_type_bits(array->type) / 8;
    const char *bytes = sb_read(state->arena, path, &size);
    if (!array->dimensions)
        array->shape[array->dimensions++] = size < width ? 1 : (int64_t)(size / width);
    if (size != lay_out(state, array))
        reject(state, "%s has %zu bytes, but its type and shape make %zu", path, size, lay_out(state, array));
    return bytes;
}

static uint64_t make_array(reader *state, json_t *argument, size_t index)
{
    const char *name = NULL, *file = NULL, *type = NULL, *save = NULL;
    json_t *shape = NULL;
    int is_zero = 0;
    unpack(state, argument,
           "\"type\" and \"value\" for a scalar; or \"name\", \"file\", \"type\", \"shape\", \"zero\" and \"save\"",
           "{s?s s?s s?s s?o s?b s?s}", "name", &name, "file", &file, "type", &type, "shape", &shape, "zero", &is_zero,
           "save", &save);
    bool is_npy = file && sb_ends_with(file, ".npy");
    if ((is_npy && (type || shape)) || (file && is_zero))
        reject(state, "%s",
               is_zero ? "\"zero\" and \"file\" exclude each other"
                       : "a .npy file has its own type and shape; leave them out");
    if (!file && !shape)
        reject(state, "give a scalar its \"value\", or an array its \"file\" or its \"shape\"");
    sb_array_view array = {.type = is_npy ? SB_TYPE_NONE : read_type(state, type), .is_fortran = state->is_fortran};
    (void)snprintf(array.name, sizeof array.name, "%s",
                   name ? name : sb_arena_format(state->arena, "argument_%zu", index + 1));
    if (shape)
        array.dimensions = read_counts(state, shape, "shape", array.shape, SB_MOST_DIMENSIONS);
    const void *bytes = file ? (is_npy ? read_npy : read_raw)(state, beside_description(state, file), &array) : NULL;

    size_t size = lay_out(state, &array);
    const sb_allocation *allocation = sb_session_allocate(state->session, SB_MEMORY_DEVICE, size, NULL, (sb_place){0});
    if (!allocation)
        reject(state, "there is no memory for %zu bytes", size);
    array.address = allocation->address;
    if (bytes)
        sb_session_write(state->session, array.address, bytes, size, (sb_origin){0});
    else if (is_zero)
        sb_session_fill(state->session, array.address, 0, 1, size, (sb_origin){0});
    SB_PUSH(state->arena, state->arrays, array);
    SB_PUSH(state->arena, state->fetches, (fetch){array.address, size, beside_description(state, save)});
    return array.address;
}

static void *read_arguments(reader *state, const json_t *arguments, sb_kernel_facts facts, const char *name)
{
    const sb_function *kernel = facts.function;
    if (!json_is_array(arguments) || json_array_size(arguments) != kernel->parameters.count)
        reject(state, "\"arguments\" must list %u, one for each parameter of %s", kernel->parameters.count, name);
    char *parameters = sb_arena_alloc(state->arena, facts.parameter_size + 1, 1);
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        state->where = sb_arena_format(state->arena, "%s, argument %u", state->path, i + 1);
        const sb_variable *parameter = kernel->parameters.items[i].variable;
        json_t *argument = json_array_get(arguments, i), *value = json_object_get(argument, "value");
        const char *type_name = NULL, *label = NULL;
        if (value)
            unpack(state, argument, "\"type\", \"value\" and \"name\"", "{ss so s?s}", "type", &type_name, "value",
                   &value, "name", &label);
        sb_type type = value ? read_type(state, type_name) : SB_TYPE_U64;
        bool wants_real = sb_kind_of(parameter->type) == SB_KIND_FLOAT;
        if (8 * parameter->size != sb_type_bits(type) || (wants_real && sb_kind_of(type) != SB_KIND_FLOAT))
            reject(state, "this is %s, but the kernel's parameter is a .%s of %ju bytes",
                   value ? sb_arena_format(state->arena, "a scalar of type %s", type_name) : "an array",
                   sb_type_name(parameter->type), (uintmax_t)parameter->size);
        uint64_t bits = value ? scalar_bits(state, value, type) : make_array(state, argument, i);
        memcpy(parameters + sb_parameter_offset(kernel, i), &bits, parameter->size);
    }
    return parameters;
}

// With no reference build of its own, the module stands for one.
static sb_image *load(const reader *state)
{
    sb_slice ptx;
    ptx.bytes = sb_read(state->arena, state->ptx_path, &ptx.length);
    size_t size = 0;
    const char *packed = sb_reference_unpack(state->arena, ptx.bytes, &ptx.length, &size);
    SB_LIST(sb_slice) reference = {0};
    for (const char *part = packed; part && part < packed + size; part += strlen(part) + 1)
        SB_PUSH(state->arena, reference, (sb_slice){part, strlen(part)});
    if (!packed) {
        SB_PUSH(state->arena, reference, ptx);
        if (strstr(ptx.bytes, "fma.") || strstr(ptx.bytes, ".approx"))
            sb_session_unchecked(
                state->session, "PTX alone does not say where an instruction came from. Every fma counted as possible "
                                "contraction, and every approximate instruction as fast math, even if you asked for it "
                                "or it is part of an inlined math function.");
    }
    return sb_session_load(state->session, &(sb_sources){&ptx, reference.items, 1, reference.count}, NULL);
}

// By its name in the PTX, or as the user wrote it.
static sb_kernel *choose_kernel(const reader *state, sb_image *image, const char *wanted)
{
    const char *names = "";
    sb_kernel *chosen = wanted ? sb_image_kernel(image, wanted) : NULL;
    if (chosen)
        return chosen;
    size_t matches = 0;
    for (size_t i = 0; sb_image_kernel_at(image, i); i++) {
        const char *entry = sb_kernel_entry(sb_image_kernel_at(image, i));
        names = i < 20 ? sb_arena_format(state->arena, "%s%s%s", names, i ? ", " : "", entry) : names;
        if (!wanted || strcmp(wanted, sb_plain_name(state->arena, entry)) == 0) {
            chosen = sb_image_kernel_at(image, i);
            matches++;
        }
    }
    if (!*names)
        sb_raise(SB_INVALID, "%s holds no kernel", state->ptx_path);
    if (matches != 1)
        reject(state, "\"kernel\" must name one of %s", names);
    return chosen;
}

static void run(void *context)
{
    reader *state = context;
    const char *name = NULL, *order = "c";
    json_t *grid, *block, *arguments;
    json_int_t shared = 0;
    unpack(state, state->description,
           "\"grid\", \"block\" and \"arguments\", and may have \"kernel\", \"shared\" and \"order\"",
           "{so so so s?s s?I s?s}", "grid", &grid, "block", &block, "arguments", &arguments, "kernel", &name, "shared",
           &shared, "order", &order);
    state->is_fortran = strcmp(order, "fortran") == 0;
    if (!state->is_fortran && strcmp(order, "c") != 0)
        reject(state, "\"order\" must be \"c\" or \"fortran\"");
    enum { MOST_SHARED = 232448 }; // the most that any card gives a block
    if (shared < 0 || shared > MOST_SHARED)
        reject(state, "\"shared\" must be a number of bytes from 0 to %d", MOST_SHARED);
    sb_request request = {.grid = read_dimensions(state, grid, "grid"),
                          .block = read_dimensions(state, block, "block"),
                          .dynamic_shared = (uint32_t)shared,
                          .dynamic_shared_limit = (uint32_t)shared};
    sb_image *image = load(state);
    sb_kernel_facts facts;
    if (!image || sb_kernel_describe(state->session, request.kernel = choose_kernel(state, image, name), &facts, NULL))
        return;
    request.parameters = read_arguments(state, arguments, facts, sb_plain_name(state->arena, facts.function->name));
    request.arrays = state->arrays.items;
    request.array_count = state->arrays.count;
    if (sb_session_launch(state->session, &request, NULL))
        return;
    SB_EACH (array, state->fetches) {
        void *bytes = sb_arena_alloc(state->arena, array->size, 1);
        sb_session_read(state->session, bytes, array->address, array->size, (sb_origin){0});
        if (array->path)
            sb_save_bytes(array->path, bytes, array->size);
    }
}

static void drop_description(void *context)
{
    json_decref(((reader *)context)->description);
}

void sb_run_described(sb_session *session, sb_arena *arena, const char *ptx_path, const char *description_path)
{
    size_t size;
    const char *text = sb_read(arena, description_path, &size);
    json_error_t problem;
    reader state = {
        session,         arena, ptx_path, description_path, json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem),
        description_path};
    if (!state.description)
        sb_raise(SB_INVALID, "%s:%d: this is not JSON: %s", description_path, problem.line, problem.text);
    sb_finally(run, drop_description, &state);
}
