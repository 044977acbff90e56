// The earlier versions of calls that CUDA 12's cuda.h, libgomp, CuPy or NVIDIA's own libraries still ask for, and
// that a script gets when it looks a call up by its documented name.
#include "intercept/driver/state.h"

// Defines the symbol `old`, whose name cuda.h may have given to its successor.
#define OLDER(old, parameters, call)                                                                                   \
    CUresult older_##old parameters __asm__(#old);                                                                     \
    CUresult older_##old parameters                                                                                    \
    {                                                                                                                  \
        return call;                                                                                                   \
    }

OLDER(cuCtxCreate_v2, (CUcontext * context, unsigned flags, CUdevice device), cuCtxCreate(context, NULL, flags, device))
OLDER(cuCtxDestroy, (CUcontext context), cuCtxDestroy(context))
OLDER(cuCtxPushCurrent, (CUcontext context), cuCtxPushCurrent(context))
OLDER(cuCtxPopCurrent, (CUcontext * context), cuCtxPopCurrent(context))
OLDER(cuDeviceGetUuid, (CUuuid * uuid, CUdevice device), cuDeviceGetUuid(uuid, device))
OLDER(cuDevicePrimaryCtxRelease, (CUdevice device), cuDevicePrimaryCtxRelease(device))
OLDER(cuDevicePrimaryCtxReset, (CUdevice device), cuDevicePrimaryCtxReset(device))
OLDER(cuEventDestroy, (CUevent event), cuEventDestroy(event))
OLDER(cuStreamDestroy, (CUstream stream), cuStreamDestroy(stream))
OLDER(cuEventElapsedTime, (float *time, CUevent start, CUevent end), cuEventElapsedTime(time, start, end))
OLDER(cuGetProcAddress, (const char *name, void **function, int version, cuuint64_t flags),
      cuGetProcAddress(name, function, version, flags, NULL))
