#include "analysis/faults/arguments/declared.h"

#include "base/demangle.h"
#include "frontend/debug/stub.h"

#include <string.h>

static const char *declaration_of(sb_arena *arena, const sb_launch_info *info, uint32_t index)
{
    if (!info->passed || !info->passed->source)
        return NULL;
    return sb_declared_parameter(arena, info->passed->source, sb_plain_name(arena, info->launch->program->kernel->name),
                                 index);
}

const char *sb_name_parameter(sb_arena *arena, const sb_launch_info *info, uint32_t index)
{
    const char *declaration = declaration_of(arena, info, index);
    return declaration && !strchr(declaration, '\n') ? sb_arena_format(arena, "`%s`", declaration)
                                                     : sb_arena_format(arena, "parameter %u", index + 1);
}

sb_type sb_declared_element(sb_arena *arena, const sb_launch_info *info, uint32_t index)
{
    // The first row that the declaration has decides, as for `unsigned long long int`.
    static const struct {
        const char *word;
        sb_type type;
    } rows[] = {{"void", SB_TYPE_B8},    {"float", SB_TYPE_F32},  {"double", SB_TYPE_F64}, {"half", SB_TYPE_F16},
                {"__half", SB_TYPE_F16}, {"char", SB_TYPE_S8},    {"bool", SB_TYPE_U8},    {"short", SB_TYPE_S16},
                {"long", SB_TYPE_S64},   {"size_t", SB_TYPE_U64}, {"int", SB_TYPE_S32},    {"unsigned", SB_TYPE_U32}};
    const char *declaration = declaration_of(arena, info, index);
    for (size_t i = 0; declaration && !strchr(declaration, '<') && i < SB_COUNT(rows); i++) {
        for (const char *at = declaration; *at && *at != '*'; at += strspn(at, " \t\r\n")) {
            size_t length = strcspn(at, " \t\r\n*");
            if (length == strlen(rows[i].word) && strncmp(at, rows[i].word, length) == 0)
                return rows[i].type;
            at += length;
        }
    }
    return SB_TYPE_NONE;
}

uint64_t sb_address_passed(const sb_launch_info *info, const sb_passed_argument *argument)
{
    const sb_function *kernel = info->launch->program->kernel;
    uint64_t address = 0;
    if (argument->is_array && argument->parameter < kernel->parameters.count &&
        kernel->parameters.items[argument->parameter].variable->size == sizeof address)
        memcpy(&address, (const char *)info->launch->parameters + sb_parameter_offset(kernel, argument->parameter),
               sizeof address);
    return address;
}

const sb_array_view *sb_declared_array(const sb_launch_info *info, uint64_t address)
{
    for (size_t i = 0; address && i < info->array_count; i++)
        if (info->arrays[i].address == address)
            return &info->arrays[i];
    return NULL;
}

const char *sb_name_number(sb_arena *arena, unsigned size, bool is_real)
{
    return sb_arena_format(arena, "%u-byte %s", size, is_real ? "float" : "integer");
}
