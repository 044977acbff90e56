// An entry point for every call in the runtime's headers. Each is a weak symbol that refuses the call, which the other
// files override. This file must not include CUDA's own declarations.
#include "intercept/common/per_thread.h"

int samebits_refuse_call(const char *name);
int sb_note(int result);

#define SB_CALL(symbol)                                                                                                \
    __attribute__((weak)) int symbol(void)                                                                             \
    {                                                                                                                  \
        return sb_note(samebits_refuse_call(#symbol));                                                                 \
    }
#include "runtime_calls.def"
// Those of releases 13.1 to 13.5 that later.c does not serve.
SB_CALL(__cudaGetProcAddress)
SB_CALL(__cudaRegisterHostVar)
SB_CALL(__cudaRegisterUnifiedTable)
SB_CALL(cudaDevResourceGenerateDesc)
SB_CALL(cudaDevSmResourceSplit)
SB_CALL(cudaDevSmResourceSplitByCount)
SB_CALL(cudaDeviceGetDevResource)
SB_CALL(cudaExecutionCtxDestroy)
SB_CALL(cudaExecutionCtxGetDevResource)
SB_CALL(cudaGraphConditionalHandleCreate_v2)
SB_CALL(cudaGraphNodeGetParams)
SB_CALL(cudaGreenCtxCreate)
SB_CALL(cudaMemGetLocationInfo)
SB_CALL(cudaMemcpy3DWithAttributesAsync)
SB_CALL(cudaMemcpy3DWithAttributesAsync_ptsz)
SB_CALL(cudaStreamBeginRecaptureToGraph)
SB_CALL(cudaStreamBeginRecaptureToGraph_ptsz)
SB_CALL(cudaStreamGetDevResource)
SB_CALL(cudaStreamGetDevResource_ptsz)
SB_CALL(cudaSubgridCreate)
SB_CALL(cudaSubgridWorkerGridCreate)
SB_CALL(cudaSubgridWorksetCreate)
#undef SB_CALL

#include "runtime_per_thread.def"

SB_PER_THREAD_ENTRY(__cudaLaunchKernel_ptsz, __cudaLaunchKernel)
