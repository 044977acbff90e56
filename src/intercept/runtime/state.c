#include "intercept/runtime/state.h"

#include "intercept/common/error_text.h"
#include "intercept/common/per_thread.h"

static _Thread_local cudaError_t last_error;

int sb_ready(void)
{
    CUcontext context;
    if (cuCtxGetCurrent(&context) == CUDA_SUCCESS && context)
        return CUDA_SUCCESS;
    SB_TRY(cuInit(0));
    SB_TRY(cuDevicePrimaryCtxRetain(&context, 0));
    return cuCtxSetCurrent(context);
}

cudaError_t sb_note(int result)
{
    if (result)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
    switch ((int)error) {
#define SB_ERROR(name)                                                                                                 \
    case name:                                                                                                         \
        return #name;
#include "runtime_errors.def"
#undef SB_ERROR
    }
    return "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error)
{
    return sb_error_text((int)error) ?: cudaGetErrorName(error);
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    return sb_note(SB_GIVE(runtimeVersion, CUDART_VERSION));
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    return sb_note(cuDriverGetVersion(driverVersion));
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr, unsigned int cudaVersion,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus)
{
    int per_thread = samebits_set_per_thread_stream(0);
    samebits_set_per_thread_stream(per_thread);
    if (flags == cudaEnableDefault && per_thread)
        flags = cudaEnablePerThreadDefaultStream;
    return sb_note(cuGetProcAddress(symbol, funcPtr, (int)cudaVersion, flags,
                                    SB_AS(CUdriverProcAddressQueryResult, driverStatus)));
}

cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **funcPtr, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *driverStatus)
{
    return cudaGetDriverEntryPointByVersion(symbol, funcPtr, CUDART_VERSION, flags, driverStatus);
}
