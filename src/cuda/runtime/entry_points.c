// An entry point for every call in the runtime's headers. Each is a weak one that refuses, and gives way to the real
// one where another file has it. This file must not see CUDA's own declarations.
#include "cuda/per_thread.h"

int samebits_refuse_call(const char *name);
int sb_note(int result);

#define SB_CALL(symbol)                                                                                                \
    __attribute__((weak)) int symbol(void)                                                                             \
    {                                                                                                                  \
        return sb_note(samebits_refuse_call(#symbol));                                                                 \
    }
#include "runtime_calls.def"
#undef SB_CALL

#include "runtime_per_thread.def"

SB_PER_THREAD_ENTRY(__cudaLaunchKernel_ptsz, __cudaLaunchKernel)
