#include "ptx/ir.h"

#include "base/ownership.h"
#include "base/text.h"

#include <string.h>

bool sb_is_string_section(const char *directive)
{
    return sb_skip(&directive, ".section") && sb_starts_with(directive + strspn(directive, " \t\n"), ".debug_str");
}

sb_function *sb_module_function(const sb_module *module, const char *name)
{
    SB_EACH (function, module->functions)
        if (!strcmp((*function)->name, name))
            return *function;
    return NULL;
}

sb_variable *sb_module_variable(const sb_module *module, const char *name)
{
    SB_EACH (variable, module->variables)
        if (!strcmp((*variable)->name, name))
            return *variable;
    return NULL;
}

const char *sb_function_file(const sb_function *function)
{
    SB_EACH (instruction, function->instructions)
        if (instruction->location && instruction->location->place.file)
            return instruction->location->place.file;
    return "";
}

sb_place sb_location_for_user(const sb_location *location)
{
    sb_place in_package = {0};
    for (; location; location = location->inlined_at) {
        if (!location->place.file || !location->place.line || location->is_trusted)
            continue;
        sb_ownership ownership = sb_ownership_of(location->place.file);
        if (ownership == SB_OWNED_BY_USER)
            return location->place;
        if (ownership == SB_OWNED_BY_PACKAGE && !in_package.file)
            in_package = location->place;
    }
    return in_package;
}

sb_place sb_location_to_show(const sb_location *location)
{
    sb_place place = sb_location_for_user(location);
    return place.file || !location ? place : location->place;
}
