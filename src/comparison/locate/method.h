// Tells CPU code that the kernels are a port of from a known solution or another method, which differ with no fault.
#pragma once

#include "comparison/locate/counterpart.h"

// `counterpart` is NULL if the programs were not seen to part. Raises.
bool sb_is_port(sb_arena *arena, const sb_matches *matches, const sb_results *results,
                const sb_counterpart *counterpart);
