#include "cuda/vendors.h"

#include "base/arena.h"

#include <string.h>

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
        if (strncmp(basename(path), libraries[i].file, strlen(libraries[i].file)) == 0)
            return libraries[i].name;
    return NULL;
}
