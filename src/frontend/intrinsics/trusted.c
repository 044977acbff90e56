#include "frontend/intrinsics/trusted.h"

#include "base/text.h"

#include <string.h>

enum { DEEPEST = 4, LONGEST_HELPER = 200 };

// The library's build puts a comment after the .version directive.
bool sb_is_trusted_module(const char *ptx, size_t length)
{
    static const char version[] = "\n.version ", mark[] = " // libsamebits\n";
    const char *line = memmem(ptx, length, version, strlen(version));
    const char *end = line ? memchr(line + 1, '\n', length - (size_t)(line + 1 - ptx)) : NULL;
    return end && memmem(line, (size_t)(end + 1 - line), mark, strlen(mark));
}

bool sb_is_trusted_function(const sb_function *function)
{
    return !function->is_kernel && sb_starts_with(function->name, "sb_");
}

static bool is_library_file(const char *file)
{
    return file && (strstr(file, "include/samebits/") || strstr(file, "fortran/procedures.h"));
}

// Locations belong to the module, though its instructions see them as constant.
static bool mark(sb_location *location)
{
    if (location && !location->is_trusted)
        location->is_trusted = mark((sb_location *)location->inlined_at) || is_library_file(location->place.file);
    return location && location->is_trusted;
}

void sb_mark_trusted_code(sb_module *module)
{
    SB_EACH (function, module->functions) {
        const sb_location *latest = NULL;
        SB_EACH (instruction, (*function)->instructions)
            if (instruction->location != latest)
                mark((sb_location *)(latest = instruction->location));
    }
}

static bool is_all_trusted(const sb_function *function)
{
    bool has_trusted_code = sb_starts_with(function->name, "sb_f_");
    SB_EACH (instruction, function->instructions) {
        if (sb_location_for_user(instruction->location).file)
            return false;
        has_trusted_code |= sb_is_trusted_code(instruction);
    }
    return has_trusted_code && !function->is_kernel;
}

static const sb_location *inside(sb_arena *arena, const sb_location *caller)
{
    sb_location *made = SB_NEW(arena, sb_location, 1);
    *made = (sb_location){.inlined_at = caller, .is_trusted = true};
    return made;
}

// The library's only large helpers are inside its math functions, where no finding can arise.
static bool is_worth_a_copy(const sb_instruction *call)
{
    const sb_function *callee = sb_callee_of(call);
    if (!callee || !callee->is_defined || callee->is_kernel)
        return false;
    return sb_is_trusted_code(call) ? callee->instructions.count <= LONGEST_HELPER : is_all_trusted(callee);
}

static void copy_callee(sb_arena *arena, sb_instruction *call, int depth)
{
    sb_function *copy = SB_NEW(arena, sb_function, 1);
    *copy = *sb_callee_of(call);
    sb_instruction *body = SB_NEW(arena, sb_instruction, copy->instructions.count);
    const sb_location *location = inside(arena, call->location);
    for (uint32_t i = 0; i < copy->instructions.count; i++) {
        body[i] = copy->instructions.items[i];
        body[i].location = location;
        if (depth < DEEPEST && is_worth_a_copy(&body[i]))
            copy_callee(arena, &body[i], depth + 1);
    }
    copy->instructions.items = body;
    copy->instructions.capacity = copy->instructions.count;
    sb_operand *sources = SB_NEW(arena, sb_operand, call->source_count);
    call->sources = memcpy(sources, call->sources, call->source_count * sizeof *sources);
    sources[0].function = copy;
}

void sb_name_call_sites(sb_arena *arena, sb_module *module)
{
    SB_EACH (function, module->functions) {
        const sb_location *latest = NULL; // the last location in the user's own code
        if (is_all_trusted(*function))
            continue;
        SB_EACH (instruction, (*function)->instructions) {
            if (sb_location_for_user(instruction->location).file)
                latest = instruction->location;
            else if (sb_is_trusted_code(instruction))
                instruction->location = inside(arena, latest);
            if (is_worth_a_copy(instruction))
                copy_callee(arena, instruction, 0);
        }
    }
}
