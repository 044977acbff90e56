// Finds launches, copies, allocations and frees that use the same memory on timelines that nothing orders.
#pragma once

#include "analysis/common/watch.h"

extern const sb_check sb_stream_check;
