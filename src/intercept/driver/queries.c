// What the Python hook and the other stand-ins ask about the running command.
#include "base/settings.h"
#include "frontend/languages/math_library.h"
#include "intercept/common/private.h"

int samebits_wants_references(void)
{
    sb_settings settings;
    return sb_settings_import(&settings, NULL) == SB_SUCCESS &&
           (settings.command != SB_COMMAND_RUN || settings.arithmetic != SB_AS_GPU);
}

int samebits_changes_arithmetic(void)
{
    sb_settings settings;
    return sb_settings_import(&settings, NULL) == SB_SUCCESS && settings.arithmetic != SB_AS_GPU;
}

int samebits_is_agreeing(void)
{
    static _Atomic int known = -1; // the relay asks at every call
    sb_settings settings;
    if (known < 0)
        known = sb_settings_import(&settings, NULL) == SB_SUCCESS && sb_is_agreeing(&settings);
    return known;
}

int samebits_is_math_library(const char *name)
{
    return sb_library_kind_named(name) != SB_LIBRARY_NONE;
}
