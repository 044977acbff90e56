#include "report/cause.h"

#include "report/json.h"

#include <string.h>

static const char fault[] = "fault", difference[] = "difference", amplifier[] = "amplifier";

static const struct {
    const char *name, *class;
} causes[SB_CAUSE_COUNT] = {
    [SB_CAUSE_LAUNCH] = {"launch", fault},
    [SB_CAUSE_OUT_OF_BOUNDS] = {"out-of-bounds", fault},
    [SB_CAUSE_BARRIER] = {"barrier", fault},
    [SB_CAUSE_RACE] = {"race", fault},
    [SB_CAUSE_UNINITIALIZED] = {"uninitialized", fault},
    [SB_CAUSE_TRANSFER] = {"transfer", fault},
    [SB_CAUSE_CONTRACTION] = {"contraction", difference},
    [SB_CAUSE_ORDER] = {"order", difference},
    [SB_CAUSE_MATH_FUNCTION] = {"math-function", difference},
    [SB_CAUSE_FAST_MATH] = {"fast-math", difference},
    [SB_CAUSE_CONVERSION] = {"conversion", difference},
    [SB_CAUSE_PRECISION] = {"precision", amplifier},
    [SB_CAUSE_DISCONTINUITY] = {"discontinuity", amplifier},
};

const char *sb_cause_name(sb_cause cause)
{
    return causes[cause].name;
}

const char *sb_cause_class(sb_cause cause)
{
    return causes[cause].class;
}

bool sb_cause_is_fault(sb_cause cause)
{
    return cause < SB_CAUSE_COUNT && causes[cause].class == fault;
}

sb_cause sb_cause_of(const json_t *finding)
{
    const char *name = sb_json_string_or(finding, "cause", "");
    sb_cause cause = 0;
    while (cause < SB_CAUSE_COUNT && strcmp(causes[cause].name, name) != 0)
        cause++;
    return cause;
}

bool sb_is_fault(const json_t *finding)
{
    return sb_cause_is_fault(sb_cause_of(finding)) && !json_is_true(json_object_get(finding, "benign"));
}
