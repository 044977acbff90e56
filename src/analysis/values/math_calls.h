// Observes a reference build's calls of the device's math library, and keeps the one that differs most from the host's.
#pragma once

#include "analysis/values/real.h"
#include "semantics/host_math.h"

typedef struct sb_math_call {
    sb_math_function function;
    sb_type type;
    double arguments[2];
    double device, host;
    const sb_step *caller;
} sb_math_call;

// All zeros, but for `place`, is ready.
typedef struct sb_math_calls {
    sb_place place; // only calls from this line count, and those from no line of the user's
    uint64_t count, differing;
    sb_math_call worst;
    sb_math_call pending[SB_LANES]; // a warp is not interrupted within a math function
    sb_observer observer;
} sb_math_calls;

sb_observer *sb_math_calls_observer(sb_math_calls *calls);
