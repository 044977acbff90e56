#include "intercept/relay/failures.h"

#include "device/mirror.h"
#include "intercept/driver/state.h"
#include "intercept/relay/real.h"

// The errors of a kernel, which every later call repeats.
static bool is_sticky(CUresult result)
{
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT || result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

const char *sb_error_name(CUresult error)
{
    const char *name = NULL;
    return SB_REAL(cuGetErrorName)(error, &name) ? "an unknown error" : name;
}

CUresult sb_note_result(CUresult result)
{
    if (is_sticky(result))
        SB_WITH_LOCK (SB_SESSION)
            sb_mirror_failed(sb_the_driver.session, sb_error_name(result));
    return result;
}
