#include "frontend/intrinsics/call_sites.h"

#include "base/text.h"

#include <string.h>

enum { DEEPEST = 4, LONGEST_HELPER = 200 };

static bool is_library(const sb_function *function)
{
    bool has_library_code = sb_starts_with(function->name, "sb_f_");
    SB_EACH (instruction, function->instructions) {
        if (sb_location_for_user(instruction->location).file)
            return false;
        has_library_code |= sb_is_library_code(instruction);
    }
    return has_library_code && !function->is_kernel;
}

static const sb_location *inside(sb_arena *arena, const sb_location *caller)
{
    sb_location *made = SB_NEW(arena, sb_location, 1);
    *made = (sb_location){.inlined_at = caller, .is_library = true};
    return made;
}

// What the library itself calls is large only inside a math function, which can be the cause of nothing.
static bool is_worth_a_copy(const sb_instruction *call)
{
    const sb_function *callee = sb_callee_of(call);
    if (!callee || !callee->is_defined || callee->is_kernel)
        return false;
    return sb_is_library_code(call) ? callee->instructions.count <= LONGEST_HELPER : is_library(callee);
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
        const sb_location *latest = NULL; // of the user's own
        if (is_library(*function))
            continue;
        SB_EACH (instruction, (*function)->instructions) {
            if (sb_location_for_user(instruction->location).file)
                latest = instruction->location;
            else if (sb_is_library_code(instruction))
                instruction->location = inside(arena, latest);
            if (is_worth_a_copy(instruction))
                copy_callee(arena, instruction, 0);
        }
    }
}
