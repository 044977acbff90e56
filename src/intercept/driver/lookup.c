// The calls that need no session: looking up errors and entry points.
#include "intercept/common/error_text.h"
#include "intercept/common/private.h"
#include "intercept/common/results.h"
#include "intercept/driver/entry_points.h"

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    switch (error) {
#define SB_ERROR(name)                                                                                                 \
    case name:                                                                                                         \
        return SB_GIVE(pStr, #name);
#include "driver_errors.def"
#undef SB_ERROR
    }
    SB_ANSWER(pStr, NULL);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    SB_TRY(cuGetErrorName(error, pStr));
    return sb_error_text((int)error) ? SB_GIVE(pStr, sb_error_text((int)error)) : CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    SB_REQUIRE(symbol && pfn, INVALID_VALUE);
    bool is_known;
    *pfn = sb_entry_point(symbol, cudaVersion, flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &is_known);
    SB_ANSWER(symbolStatus, *pfn       ? CU_GET_PROC_ADDRESS_SUCCESS
                            : is_known ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                                       : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}
