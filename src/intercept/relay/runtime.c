// NVIDIA's runtime refuses some copies without asking the driver, so the shared runtime's copies are watched too. As in
// unobserved.c, their parameters are passed on as words, and this file must not see the runtime's own declarations.
#include "intercept/common/per_thread.h"
#include "intercept/driver/state.h"
#include "intercept/relay/real.h"

// `refusals` is this thread's count from before the call.
static int conclude(int result, unsigned refusals, const void *caller)
{
    if (!result || refusals != sb_this_thread.refusals || sb_is_in_vendor_library(caller))
        return result;
    return samebits_refuse_transfer(result, "its symbol, direction, pitch or size is invalid");
}

#define WATCH(symbol)                                                                                                  \
    int symbol(SB_WORDS(uintptr_t))                                                                                    \
    {                                                                                                                  \
        unsigned refusals = sb_this_thread.refusals;                                                                   \
        return conclude(SB_LOOKED_UP(sb_runtime_symbol, symbol)(SB_WORDS()), refusals, SB_CALLER);                     \
    }
#define COPIES(name) WATCH(name) WATCH(name##_ptds) WATCH(name##Async) WATCH(name##Async_ptsz)

COPIES(cudaMemcpy)
COPIES(cudaMemcpy2D)
COPIES(cudaMemcpy3D)
COPIES(cudaMemcpyToSymbol)
COPIES(cudaMemcpyFromSymbol)
