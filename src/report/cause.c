#include "report/cause.h"

#include "report/json.h"

#include <string.h>

_Static_assert(SB_CAUSE_COUNT < 32, "a set of causes is a bit mask in an unsigned");

const sb_cause_info sb_causes[SB_CAUSE_COUNT + 1] = {
#define SB_CAUSE(name, spelling, class, ...) {spelling, SB_CLASS_##class, __VA_ARGS__},
#include "report/causes.def"
#undef SB_CAUSE
    {"", SB_CLASS_DIFFERENCE}};

const char *const sb_class_names[SB_CLASS_COUNT] = {"fault", "difference", "amplifier"};

const char *sb_cause_name(sb_cause cause)
{
    return sb_causes[cause].name;
}

bool sb_cause_is_fault(sb_cause cause)
{
    return sb_causes[cause].class == SB_CLASS_FAULT;
}

sb_cause sb_cause_of(const json_t *finding)
{
    const char *name = sb_json_string_or(finding, "cause", "");
    sb_cause cause = 0;
    while (cause < SB_CAUSE_COUNT && strcmp(sb_causes[cause].name, name) != 0)
        cause++;
    return cause;
}

bool sb_is_fault(const json_t *finding)
{
    return sb_cause_is_fault(sb_cause_of(finding)) && !json_is_true(json_object_get(finding, "benign"));
}
