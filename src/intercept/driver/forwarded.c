// The calls that are another call under a new name, or with some of its arguments fixed.
#include "intercept/driver/state.h"

#define FORWARD(name, parameters, call)                                                                                \
    CUresult name parameters                                                                                           \
    {                                                                                                                  \
        return call;                                                                                                   \
    }

static CUresult destroy(sb_handle_kind kind, void *object, CUresult if_unknown)
{
    SB_ENTER(SB_INITIALIZED);
    if (!sb_handle_find(kind, object))
        return if_unknown;
    sb_handle_delete(object);
    return CUDA_SUCCESS;
}

FORWARD(cuModuleUnload, (CUmodule hmod), destroy(SB_HANDLE_MODULE, hmod, CUDA_ERROR_INVALID_HANDLE))
FORWARD(cuEventDestroy, (CUevent hEvent), destroy(SB_HANDLE_EVENT, hEvent, CUDA_ERROR_INVALID_HANDLE))
FORWARD(cuStreamDestroy, (CUstream hStream), destroy(SB_HANDLE_STREAM, hStream, CUDA_ERROR_INVALID_HANDLE))
FORWARD(cuGraphDestroy, (CUgraph hGraph), destroy(SB_HANDLE_GRAPH, hGraph, CUDA_ERROR_INVALID_VALUE))
FORWARD(cuGraphExecDestroy, (CUgraphExec hGraphExec),
        destroy(SB_HANDLE_EXECUTABLE, hGraphExec, CUDA_ERROR_INVALID_VALUE))

FORWARD(cuCtxGetDevice, (CUdevice * device), cuCtxGetDevice_v2(device, NULL))
FORWARD(cuCtxSynchronize, (void), cuCtxSynchronize_v2(NULL))
FORWARD(cuDeviceGraphMemTrim, (CUdevice device), cuDeviceGet(&device, device))
FORWARD(cuMemAllocHost, (void **pp, size_t bytesize), cuMemHostAlloc(pp, bytesize, 0))
FORWARD(cuMemcpy2DUnaligned, (const CUDA_MEMCPY2D *pCopy), cuMemcpy2D(pCopy))
FORWARD(cuModuleLoadData, (CUmodule * module, const void *image), cuModuleLoadDataEx(module, image, 0, NULL, NULL))
FORWARD(cuModuleLoadFatBinary, (CUmodule * module, const void *fatCubin), cuModuleLoadData(module, fatCubin))
FORWARD(cuEventRecord, (CUevent hEvent, CUstream hStream), cuEventRecordWithFlags(hEvent, hStream, 0))
FORWARD(cuStreamCreate, (CUstream * phStream, unsigned int Flags), cuStreamCreateWithPriority(phStream, Flags, 0))
FORWARD(cuStreamIsCapturing, (CUstream hStream, CUstreamCaptureStatus *captureStatus),
        cuStreamGetCaptureInfo(hStream, captureStatus, NULL, NULL, NULL, NULL, NULL))

// The work is always complete, and a program that is told so has synchronized with it.
FORWARD(cuStreamQuery, (CUstream hStream), cuStreamSynchronize(hStream))
FORWARD(cuEventQuery, (CUevent hEvent), cuEventSynchronize(hEvent))

// A library is a module, and a kernel is a function.
FORWARD(cuLibraryUnload, (CUlibrary library), cuModuleUnload((CUmodule)library))
FORWARD(cuLibraryGetKernel, (CUkernel * pKernel, CUlibrary library, const char *name),
        cuModuleGetFunction((CUfunction *)pKernel, (CUmodule)library, name))
FORWARD(cuLibraryGetKernelCount, (unsigned int *count, CUlibrary lib), cuModuleGetFunctionCount(count, (CUmodule)lib))
FORWARD(cuLibraryEnumerateKernels, (CUkernel * kernels, unsigned int numKernels, CUlibrary lib),
        cuModuleEnumerateFunctions((CUfunction *)kernels, numKernels, (CUmodule)lib))
FORWARD(cuLibraryGetGlobal, (CUdeviceptr * dptr, size_t *bytes, CUlibrary library, const char *name),
        cuModuleGetGlobal(dptr, bytes, (CUmodule)library, name))
FORWARD(cuLibraryGetManaged, (CUdeviceptr * dptr, size_t *bytes, CUlibrary library, const char *name),
        cuModuleGetGlobal(dptr, bytes, (CUmodule)library, name))
FORWARD(cuKernelGetAttribute, (int *pi, CUfunction_attribute attrib, CUkernel kernel, CUdevice dev),
        dev ? CUDA_ERROR_INVALID_DEVICE : cuFuncGetAttribute(pi, attrib, (CUfunction)kernel))
FORWARD(cuKernelSetAttribute, (CUfunction_attribute attrib, int val, CUkernel kernel, CUdevice dev),
        dev ? CUDA_ERROR_INVALID_DEVICE : cuFuncSetAttribute((CUfunction)kernel, attrib, val))
FORWARD(cuKernelSetCacheConfig, (CUkernel kernel, CUfunc_cache config, CUdevice dev),
        dev ? CUDA_ERROR_INVALID_DEVICE : cuFuncSetCacheConfig((CUfunction)kernel, config))
FORWARD(cuKernelGetName, (const char **name, CUkernel hfunc), cuFuncGetName(name, (CUfunction)hfunc))
FORWARD(cuKernelGetLibrary, (CUlibrary * pLib, CUkernel kernel), cuFuncGetModule((CUmodule *)pLib, (CUfunction)kernel))
FORWARD(cuKernelGetParamInfo, (CUkernel kernel, size_t paramIndex, size_t *paramOffset, size_t *paramSize),
        cuFuncGetParamInfo((CUfunction)kernel, paramIndex, paramOffset, paramSize))

// The earlier versions of calls that CUDA 12's cuda.h, libgomp, CuPy or NVIDIA's own libraries still ask for, and that
// a script gets when it looks a call up by its documented name. cuda.h may have given the name `old` to its successor.
#define OLDER(old, parameters, call)                                                                                   \
    CUresult older_##old parameters __asm__(#old);                                                                     \
    FORWARD(older_##old, parameters, call)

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
