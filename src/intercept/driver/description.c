#include "intercept/driver/description.h"

#include "base/map.h"
#include "frontend/debug/stub.h"

static sb_arena arena;
static sb_map descriptions; // by entry

static const char *keep_text(const char *text)
{
    return text ? sb_arena_text(&arena, text, strlen(text)) : NULL;
}

static void keep(void *context)
{
    const sb_description *given = context;
    size_t length = strlen(given->entry);
    sb_description *kept = SB_NEW(&arena, sb_description, 1);
    *kept = (sb_description){keep_text(given->entry), keep_text(given->name),
                             SB_NEW(&arena, sb_kernel_argument, given->count), given->count};
    for (size_t index = 0; index < kept->count; index++) {
        kept->arguments[index] = given->arguments[index];
        kept->arguments[index].name = keep_text(given->arguments[index].name);
        kept->arguments[index].type = keep_text(given->arguments[index].type);
    }
    sb_map_set(&arena, &descriptions, kept->entry, length, kept);
}

void samebits_describe(const char *entry, const char *name, const sb_kernel_argument *arguments, size_t count)
{
    SB_WITH_LOCK (SB_SESSION)
        sb_protect(keep, &(sb_description){entry, name, (sb_kernel_argument *)arguments, count}, NULL);
}

void samebits_describe_stub(const char *entry, const void *stub)
{
    sb_arena scratch = {0};
    sb_arguments arguments = sb_stub_arguments(&scratch, stub);
    samebits_describe(entry, NULL, arguments.items, arguments.count);
    sb_arena_free(&scratch);
}

const sb_description *sb_description_of(const char *entry)
{
    return sb_map_get(&descriptions, entry, strlen(entry));
}

static sb_type type_spelled(const char *text)
{
#define SB_TYPE(name, spelling, ...)                                                                                   \
    if (text && text[0] == (spelling)[0] && strcmp(text, spelling) == 0)                                               \
        return SB_TYPE_##name;
#include "ptx/types.def"
#undef SB_TYPE
    return SB_TYPE_NONE;
}

size_t sb_description_arrays(const sb_description *description, const char *parameters, const uint32_t *offsets,
                             uint32_t parameter_count, sb_array_view *arrays, size_t room)
{
    size_t count = 0;
    for (size_t index = 0; index < description->count && count < room; index++) {
        const sb_kernel_argument *argument = &description->arguments[index];
        if (argument->parameter >= parameter_count)
            continue;
        uint32_t dimensions = argument->dimensions <= SB_MOST_DIMENSIONS ? argument->dimensions : 0;
        size_t start = offsets[argument->parameter] + argument->offset, extents = dimensions * sizeof(int64_t);
        if (start + sizeof(uint64_t) + 2 * extents > offsets[parameter_count])
            continue;
        sb_array_view *array = &arrays[count++];
        *array = (sb_array_view){
            .type = type_spelled(argument->type), .element_size = argument->element_size, .dimensions = dimensions};
        memcpy(array->name, argument->name, strnlen(argument->name, sizeof array->name - 1));
        memcpy(&array->address, parameters + start, sizeof array->address);
        memcpy(array->shape, parameters + start + sizeof array->address, extents);
        memcpy(array->strides, parameters + start + sizeof array->address + extents, extents);
    }
    return count;
}
