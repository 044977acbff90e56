// Takes the place of call.c in a build without nvcc. No call gets past its first step.
#include "../arguments.h"
#include "call.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

void sb_call_admit(sb_call *call, const char *name, const sb_array *array)
{
    call->status = sb_refuse(SB_DEVICE_ERROR,
                             "libsamebits was built without nvcc 12 or later and CUDA's headers, so it has no GPU "
                             "code; install them, and build it again");
}

bool sb_call_enter(sb_call *call)
{
    return false;
}

void *sb_call_scratch(sb_call *call, sb_int64 bytes)
{
    return NULL;
}

void sb_call_clear(sb_call *call, void *memory, sb_int64 bytes)
{
}

void sb_call_launch(sb_call *call, sb_kernel_launch launch, const void *plan)
{
}

bool sb_call_fetch(sb_call *call, void *to, const void *from, size_t bytes)
{
    return false;
}

sb_status sb_call_leave(sb_call *call)
{
    return call->status;
}

// NOLINTEND(misc-unused-parameters)
