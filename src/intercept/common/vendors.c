#include "intercept/common/vendors.h"

#include "base/files.h"
#include "base/text.h"

const char *sb_vendor_library(const char *path)
{
    static const struct {
        const char *file, *name;
    } libraries[] = {
        {"libcublas", "cuBLAS"},     {"libnvblas", "NVBLAS"},     {"libcufft", "cuFFT"},   {"libcurand", "cuRAND"},
        {"libcusolver", "cuSOLVER"}, {"libcusparse", "cuSPARSE"}, {"libcudnn", "cuDNN"},   {"libnccl", "NCCL"},
        {"libcutensor", "cuTENSOR"}, {"libcudss", "cuDSS"},       {"libnpp", "NPP"},       {"libnvjpeg", "nvJPEG"},
        {"libnvshmem", "NVSHMEM"},   {"libnvinfer", "TensorRT"},  {"libcufile", "cuFile"},
    };
    for (size_t i = 0; i < SB_COUNT(libraries); i++)
        if (sb_starts_with(sb_name_of(path), libraries[i].file))
            return libraries[i].name;
    return NULL;
}

bool sb_has_own_kernels(const char *path)
{
    static const char *const frameworks[] = {"libtorch", "libc10", "libcaffe2", "xla_cuda", "libtensorflow"};
    for (size_t i = 0; i < SB_COUNT(frameworks); i++)
        if (sb_starts_with(sb_name_of(path), frameworks[i]))
            return true;
    return sb_vendor_library(path) != NULL;
}
