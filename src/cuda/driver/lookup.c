// The questions that need no session: errors, entry points, and what a twin should be.
#include "base/settings.h"
#include "cuda/driver/entry_points.h"
#include "cuda/error_text.h"
#include "cuda/private.h"
#include "cuda/results.h"
#include "passes/library.h"

#include <string.h>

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

// NVIDIA's compilers ask for a private table and do without. Its runtime asks for this one, and cannot.
CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId)
{
    static const char runtimes_table[] = "\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a";
    SB_REQUIRE(ppExportTable && pExportTableId, INVALID_VALUE);
    *ppExportTable = NULL;
    if (memcmp(pExportTableId->bytes, runtimes_table, strlen(runtimes_table)) == 0)
        samebits_refuse(NULL, 0,
                        "The program, or a library that it uses (such as cuBLAS), has NVIDIA's CUDA runtime linked "
                        "into it, which only NVIDIA's driver can serve. Rebuild your own code with `samebits build`, "
                        "or add `-cudart shared` to nvcc's flags.");
    return CUDA_ERROR_NOT_SUPPORTED;
}

int samebits_wants_twins(void)
{
    sb_settings settings;
    return sb_settings_import(&settings, NULL) == SB_OK &&
           (settings.command != SB_COMMAND_RUN || settings.arithmetic != SB_AS_GPU);
}

int samebits_is_math_library(const char *name)
{
    return sb_library_kind_named(name) != SB_LIBRARY_NONE;
}
