#include "analysis/common/naming.h"

#include "base/demangle.h"
#include "base/files.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void append(sb_name *name, const char *format, ...)
{
    size_t length = strlen(name->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name->text + length, sizeof name->text - length, format, arguments);
    va_end(arguments);
}

void sb_format_into(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
}

static int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

// Finds the indices of `address`, longest stride first, and returns the bytes left over. Only the index of the longest
// stride can come out negative.
static int64_t locate(const sb_array_view *array, uint64_t address, int64_t indices[SB_MOST_DIMENSIONS])
{
    int64_t rest = (int64_t)(address - array->address);
    unsigned open = 0;
    for (unsigned d = 0; d < array->dimensions; d++) {
        indices[d] = 0;
        if (array->strides[d] < 0)
            rest -= array->strides[d] * (array->shape[d] - 1);
        if (array->strides[d] && (array->shape[d] > 1 || array->dimensions == 1))
            open |= 1U << d;
    }
    while (open) {
        unsigned longest = (unsigned)__builtin_ctz(open);
        for (unsigned d = longest; d < array->dimensions; d++)
            if (open >> d & 1 && llabs(array->strides[d]) > llabs(array->strides[longest]))
                longest = d;
        open &= ~(1U << longest);
        int64_t stride = llabs(array->strides[longest]), steps = floor_divide(rest, stride);
        rest -= steps * stride;
        indices[longest] = array->strides[longest] < 0 ? array->shape[longest] - 1 - steps : steps;
    }
    return rest;
}

bool sb_array_holds(const sb_array_view *array, uint64_t address)
{
    if (!array->dimensions)
        return address >= array->address;
    int64_t indices[SB_MOST_DIMENSIONS], rest = locate(array, address, indices);
    for (unsigned d = 0; d < array->dimensions; d++)
        if (indices[d] < 0 || indices[d] >= array->shape[d])
            return false;
    return rest >= 0 && rest < (array->element_size ? array->element_size : 1);
}

const sb_array_view *sb_part_at(const sb_allocation *allocation, uint64_t address)
{
    for (uint32_t i = 0; i < allocation->part_count; i++)
        if (address - allocation->parts[i].address < allocation->parts[i].extent)
            return &allocation->parts[i];
    return NULL;
}

const sb_array_view *sb_array_at(const sb_launch_info *info, const sb_allocation *allocation, uint64_t address)
{
    if (sb_part_at(allocation, address))
        return sb_part_at(allocation, address);
    const sb_array_view *best = NULL;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; info && i < info->array_count; i++) {
        const sb_array_view *array = &info->arrays[i];
        if (array->address - allocation->address > allocation->size)
            continue;
        uint64_t distance = (uint64_t)llabs((int64_t)(address - array->address));
        if (!sb_array_holds(array, address))
            distance |= UINT64_C(1) << 63;
        if (distance < least) {
            least = distance;
            best = array;
        }
    }
    return best || !(allocation->array.address || *allocation->array.name) ? best : &allocation->array;
}

sb_name sb_quoted_name(sb_name name)
{
    sb_name quoted = {0};
    append(&quoted, strchr(name.text, ' ') ? "%s" : "`%s`", name.text);
    return quoted;
}

sb_name sb_name_place(sb_place place)
{
    sb_name name = {0};
    if (!place.file) {
        append(&name, "an unknown line");
        return name;
    }
    append(&name, "%s:%d", sb_name_of(place.file), place.line);
    return name;
}

sb_name sb_name_array(const sb_launch_info *info, const sb_allocation *allocation, uint64_t address)
{
    sb_name name = {0};
    const sb_array_view *array = sb_array_at(info, allocation, address);
    if (array && *array->name)
        append(&name, "%s", array->name);
    else if (allocation->allocated_at.file)
        append(&name, "the array allocated at %s", sb_name_place(allocation->allocated_at).text);
    else
        append(&name, "an array of %zu bytes", allocation->size);
    return name;
}

// A name of one word takes a subscript; a description takes "element 3 of".
static sb_name subscript(const sb_name *array, const int64_t *indices, unsigned count)
{
    sb_name name = {0}, list = {0};
    for (unsigned d = 0; d < count; d++)
        append(&list, "%s%" PRId64, d ? ", " : "", indices[d]);
    if (strchr(array->text, ' '))
        append(&name, count > 1 ? "element [%s] of %s" : "element %s of %s", list.text, array->text);
    else
        append(&name, "%s[%s]", array->text, list.text);
    return name;
}

static sb_name fortran_element(const sb_array_view *array, uint64_t address)
{
    sb_name name = {0};
    int64_t indices[SB_MOST_DIMENSIONS];
    if (!array->dimensions && array->extent != array->element_size && array->element_size)
        append(&name, "element %" PRId64 " of ",
               1 + floor_divide((int64_t)(address - array->address), array->element_size));
    append(&name, "%s", array->name);
    locate(array, address, indices);
    for (unsigned d = 0; d < array->dimensions; d++)
        append(&name, "%s%" PRId64 "%s", d ? ", " : "(", array->lower[d] + indices[d],
               d + 1 == array->dimensions ? ")" : "");
    return name;
}

sb_name sb_name_element(const sb_launch_info *info, const sb_allocation *allocation, uint64_t address, unsigned size)
{
    const sb_array_view *array = sb_array_at(info, allocation, address);
    if (array && array->is_fortran && *array->name)
        return fortran_element(array, address);
    sb_name name = sb_name_array(info, allocation, address);
    int64_t indices[SB_MOST_DIMENSIONS];
    if (array && array->dimensions) {
        locate(array, address, indices);
        return subscript(&name, indices, array->dimensions);
    }
    if (array && array->element_size)
        size = array->element_size;
    uint64_t start = array && (*array->name || array->extent) && array->address ? array->address : allocation->address;
    indices[0] = floor_divide((int64_t)(address - start), size ? size : 1);
    return subscript(&name, indices, 1);
}

typedef struct demangling {
    sb_arena arena;
    const char *symbol;
    sb_name name;
} demangling;

static void demangle(void *context)
{
    demangling *work = context;
    append(&work->name, "%s", sb_plain_name(&work->arena, work->symbol));
}

// The start-up hook names a Numba shared array _cudapy_smem_1$tile$16$16: its number, its name and its shape.
static const char *numba_name(const sb_variable *variable)
{
    const char *mark = variable && sb_starts_with(variable->name, "_cudapy_smem") ? strchr(variable->name, '$') : NULL;
    return mark ? mark + 1 : NULL;
}

sb_name sb_name_variable(const sb_variable *variable, sb_modifier space)
{
    sb_name name = {0};
    if (variable && sb_starts_with(variable->name, "_Z")) {
        demangling work = {.symbol = variable->name};
        sb_with_arena(&work.arena, demangle, &work);
        return work.name;
    }
    if (numba_name(variable))
        append(&name, "%.*s", (int)strcspn(numba_name(variable), "$"), numba_name(variable));
    else if (variable && *variable->name != '_' && !strchr(variable->name, '$'))
        append(&name, "%s", variable->name);
    else
        append(&name, "the %s array", space == SB_MOD_SHARED ? "shared" : "local");
    return name;
}

sb_name sb_name_variable_element(const sb_variable *variable, sb_modifier space, int64_t offset, unsigned size)
{
    sb_name name = sb_name_variable(variable, space);
    int64_t shape[SB_MOST_DIMENSIONS], indices[SB_MOST_DIMENSIONS], count = 1;
    unsigned dimensions = 0;
    for (const char *at = numba_name(variable); at && (at = strchr(at, '$')) && dimensions < SB_MOST_DIMENSIONS;) {
        shape[dimensions] = strtol(++at, NULL, 10);
        if (shape[dimensions] < 1 || shape[dimensions] > (int64_t)variable->size / count)
            break;
        count *= shape[dimensions++];
    }
    indices[0] = floor_divide(offset, dimensions ? (int64_t)variable->size / count : size);
    for (unsigned d = dimensions; d-- > 1;) {
        int64_t outer = floor_divide(indices[0], shape[d]);
        indices[d] = indices[0] - outer * shape[d];
        indices[0] = outer;
    }
    return subscript(&name, indices, dimensions ? dimensions : 1);
}

static void append_coordinates(sb_name *name, sb_dimensions at, sb_dimensions size)
{
    if (size.z != 1)
        append(name, "(%u, %u, %u)", at.x, at.y, at.z);
    else if (size.y != 1)
        append(name, "(%u, %u)", at.x, at.y);
    else
        append(name, "%u", at.x);
}

sb_name sb_name_shape(sb_dimensions shape)
{
    sb_name name = {0};
    append_coordinates(&name, shape, shape);
    return name;
}

sb_name sb_name_thread(const sb_launch *launch, uint64_t block, uint32_t thread)
{
    sb_name name = {"thread "};
    append_coordinates(&name, sb_coordinates(thread, launch->block), launch->block);
    if (sb_volume(launch->grid) > 1) {
        append(&name, " of block ");
        append_coordinates(&name, sb_coordinates(block, launch->grid), launch->grid);
    }
    return name;
}

sb_place sb_place_of_instruction(const sb_launch_info *info, const sb_instruction *instruction)
{
    sb_place place = sb_location_for_user(instruction ? instruction->location : NULL);
    return place.file || !info ? place : info->place;
}

sb_place sb_place_of_step(const sb_launch_info *info, const sb_step *step)
{
    return sb_place_of_instruction(info, step ? step->instruction : NULL);
}
