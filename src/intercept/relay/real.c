#include "intercept/relay/real.h"

#include "base/arena.h"
#include "base/text.h"
#include "frontend/debug/host_code.h"
#include "frontend/debug/objects.h"
#include "intercept/common/private.h"
#include "intercept/common/vendors.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static void *symbol_in(const char *library, const char *symbol)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? dlsym(handle, symbol) : NULL;
}

static CUresult absent(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *sb_real_symbol(const char *symbol)
{
    return symbol_in(SB_REAL_DRIVER, symbol) ?: (void *)absent;
}

void *sb_runtime_symbol(const char *symbol)
{
    return symbol_in("libcudart.so.13", symbol) ?: (void *)absent;
}

// Each call's versions stand together, the oldest first.
static const struct call {
    const char *name;
    int version;
    const char *legacy, *per_thread;
} calls[] = {
#define SB_CALL(name, version, symbol, per_thread_symbol) {#name, version, #symbol, #per_thread_symbol},
#include "driver_calls.def"
#undef SB_CALL
};

// NVIDIA's runtime and libraries get every call this way. A version newer than those listed is left as the driver's.
static void substitute(const char *name, void **function, int version, cuuint64_t flags)
{
    const struct call *found = NULL;
    for (const struct call *call = calls; call < calls + SB_COUNT(calls); call++)
        if (call->version <= version && strcmp(call->name, name) == 0)
            found = call;
    if (!found || !*function)
        return;
    const char *symbol = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? found->per_thread : found->legacy;
    void *ours = symbol_in("libcuda.so.1", symbol), *listed = *function;
    if (!ours || ours == sb_real_symbol(symbol))
        return;
    if (version > CUDA_VERSION)
        SB_REAL(cuGetProcAddress_v2)(name, &listed, CUDA_VERSION, flags, NULL);
    if (listed == *function)
        *function = ours;
}

#undef cuGetProcAddress

SB_RELAY(cuGetProcAddress_v2,
         (const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
          CUdriverProcAddressQueryResult *symbolStatus),
         CUresult result = real(symbol, pfn, cudaVersion, flags, symbolStatus);
         if (!result) substitute(symbol, pfn, cudaVersion, flags); return result)

SB_RELAY(cuGetProcAddress, (const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags),
         CUresult result = real(symbol, pfn, cudaVersion, flags);
         if (!result) substitute(symbol, pfn, cudaVersion, flags); return result)

static const char *file_holding(const void *address)
{
    const char *path = sb_object_holding((uintptr_t)address).dlpi_name;
    return path ? path : "";
}

bool sb_is_in_vendor_library(const void *address)
{
    return sb_has_own_kernels(file_holding(address));
}

bool sb_is_in_cupy(const void *address)
{
    return strstr(file_holding(address), "/cupy/");
}

bool sb_is_in_shared_runtime(const void *address)
{
    return sb_starts_with(basename(file_holding(address)), "libcudart.so.13");
}

bool sb_has_pytorch(void)
{
    return dlopen("libc10_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
}

// A framework calls the shared runtime with locks of its own held, and must not then wait for Python's.
sb_place sb_user_line(const void *caller)
{
    if (samebits_is_agreeing())
        return (sb_place){0};
    const char *path = file_holding(caller);
    if (sb_has_own_kernels(path))
        return (sb_place){0};
    return sb_starts_with(basename(path), "libcudart") ? sb_caller_line() : samebits_host_line();
}
