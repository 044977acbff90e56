// Work that must not depend on the rounding mode of the user's process, or raise its floating-point flags.
#pragma once

#include "base/arena.h"

#include <fenv.h>

// As sb_protect, but `work` runs in the default floating-point environment, and the caller's is restored.
static inline sb_result_code sb_protect_with_default_floats(void (*work)(void *context), void *context, sb_error *error)
{
    fenv_t found;
    fegetenv(&found);
    fesetenv(FE_DFL_ENV);
    sb_result_code status = sb_protect(work, context, error);
    fesetenv(&found);
    return status;
}
