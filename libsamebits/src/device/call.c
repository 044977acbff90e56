#include "call.h"

#include "../arguments.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Scratch memory up to this much is kept for the next call.
static const cuuint64_t KEPT_BYTES = 320 << 20;

// clang-format off
#define EACH_FUNCTION(X)                                                                                               \
    X(cuInit) X(cuGetErrorName) X(cuGetErrorString) X(cuPointerGetAttributes)                                          \
    X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                    \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPushCurrent) X(cuCtxPopCurrent)                          \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuFuncSetAttribute) X(cuLaunchKernel)                                 \
    X(cuMemPoolCreate) X(cuMemPoolSetAttribute) X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync)                           \
    X(cuMemsetD8Async) X(cuMemcpyDtoHAsync) X(cuStreamSynchronize) X(cuThreadExchangeStreamCaptureMode)
// clang-format on

// cuda.h renames some of these to their current versions.
#define QUOTED(name) #name
#define MEMBER(name) __typeof__(name) *name;
static struct {
    EACH_FUNCTION (MEMBER)
        const char *missing;
    CUresult started;
} driver;

#define EMBED(name)                                                                                                    \
    __asm__(".pushsection .rodata\nsb_ptx_" #name ":\n.incbin \"" SB_PTX_FOLDER "/" #name                              \
            ".ptx\"\n.byte 0\n.popsection");                                                                           \
    extern const char sb_ptx_##name[] __attribute__((visibility("hidden")));
SB_EACH_MODULE(EMBED)
#define MODULE_TEXT(name) sb_ptx_##name,
static const char *const module_texts[] = {SB_EACH_MODULE(MODULE_TEXT)};

typedef struct kernel {
    struct kernel *next;
    char name[SB_KERNEL_NAME];
    CUfunction function;
} kernel;

// What is kept for a context. The driver frees its part along with the context, and never reuses an id.
typedef struct sb_context {
    struct sb_context *next;
    unsigned long long id;
    sb_card card;
    CUmemoryPool pool;
    kernel *kernels;
    bool is_retained;
} sb_context;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sb_context *contexts;

static void load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) {
        driver.missing = "libcuda.so.1";
        return;
    }
#define LOAD(name)                                                                                                     \
    if (!(driver.name = (__typeof__(name) *)dlsym(library, QUOTED(name))))                                             \
        driver.missing = QUOTED(name);
    EACH_FUNCTION (LOAD)
        if (!driver.missing)
            driver.started = driver.cuInit(0);
}

static bool succeeded(sb_call *call, const char *function, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL, *meaning = NULL;
    driver.cuGetErrorName(result, &name);
    driver.cuGetErrorString(result, &meaning);
    if (!call->status)
        call->status = sb_refuse(result == CUDA_ERROR_OUT_OF_MEMORY ? SB_OUT_OF_MEMORY : SB_DEVICE_ERROR,
                                 "CUDA's %s failed with %s: %s", function, name ? name : "an unknown error",
                                 meaning ? meaning : "see the driver's log");
    return false;
}

#define TRY(function, ...) (!call->status && succeeded(call, #function, driver.function(__VA_ARGS__)))

static bool has_driver(sb_call *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    if (driver.missing)
        call->status = sb_refuse(SB_DEVICE_ERROR,
                                 "%s was not found; install NVIDIA's driver for CUDA 12 or later, or run the program "
                                 "with `samebits run`",
                                 driver.missing);
    return !driver.missing && succeeded(call, "cuInit", driver.started);
}

static void *allocate(sb_call *call, size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        call->status = sb_refuse(SB_OUT_OF_MEMORY, "the host is out of memory");
    return memory;
}

static void admit_address(sb_call *call, const char *name, const char *address)
{
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    int type = 0, is_managed = 0, device = 0;
    void *answers[] = {&type, &is_managed, &device};
    if (!TRY(cuPointerGetAttributes, 3, questions, answers, (CUdeviceptr)address))
        return;
    if (is_managed) {
        if (call->memory == SB_NO_MEMORY) {
            call->memory = SB_MANAGED_MEMORY;
            call->device = device < 0 ? 0 : device;
        }
    } else if (type != CU_MEMORYTYPE_DEVICE) {
        call->status = sb_refuse(SB_WRONG_VALUE,
                                 "%s does not lie wholly in device or managed memory; copy it to the GPU, or use the "
                                 "call for the CPU's memory",
                                 name);
    } else if (call->memory == SB_CARD_MEMORY && call->device != device) {
        call->status = sb_refuse(SB_WRONG_VALUE, "%s is on GPU %d, but another array is on GPU %d; copy one of them",
                                 name, device, call->device);
    } else {
        call->memory = SB_CARD_MEMORY;
        call->device = device;
    }
}

void sb_call_admit(sb_call *call, const char *name, const sb_array *array)
{
    if (call->status || !array || !sb_element_count(array) || !has_driver(call))
        return;
    const char *first = array->data, *last = first;
    for (int axis = 0; axis < array->rank; axis++)
        *(array->strides[axis] < 0 ? &first : &last) += (array->shape[axis] - 1) * array->strides[axis];
    admit_address(call, name, first);
    admit_address(call, name, last + sb_element_size(array->type) - 1);
}

// Keeps one-time setup out of any stream capture. A second call restores the mode.
static void swap_capture_mode(CUstreamCaptureMode *mode)
{
    driver.cuThreadExchangeStreamCaptureMode(mode);
}

static sb_context *find_context(sb_call *call, unsigned long long id, CUdevice device)
{
    for (sb_context *context = contexts; context; context = context->next)
        if (context->id == id)
            return context;
    sb_context made = {contexts, id}, *context = NULL;
    CUmemPoolProps pool = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                           .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    swap_capture_mode(&mode);
    if (TRY(cuDeviceGetAttribute, &made.card.processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device) &&
        TRY(cuDeviceGetAttribute, &made.card.shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            device) &&
        TRY(cuDeviceGetAttribute, &made.card.cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device) &&
        TRY(cuMemPoolCreate, &made.pool, &pool) &&
        TRY(cuMemPoolSetAttribute, made.pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (void *)&KEPT_BYTES))
        context = allocate(call, sizeof made);
    swap_capture_mode(&mode);
    if (context) {
        *context = made;
        contexts = context;
    }
    return context;
}

bool sb_call_enter(sb_call *call)
{
    CUcontext current;
    CUdevice device = 0;
    if (call->memory == SB_NO_MEMORY || !TRY(cuCtxGetCurrent, &current) || (current && !TRY(cuCtxGetDevice, &device)))
        return false;
    bool needs_primary = !current || (call->memory == SB_CARD_MEMORY && device != call->device);
    if (needs_primary)
        call->has_pushed = TRY(cuDeviceGet, &device, call->device) && TRY(cuDevicePrimaryCtxRetain, &current, device) &&
                           TRY(cuCtxPushCurrent, current);
    unsigned long long id;
    if (!TRY(cuCtxGetId, current, &id))
        return false;
    pthread_mutex_lock(&lock);
    sb_context *context = call->context = find_context(call, id, device);
    // One reference stays, so that the context outlives the work that is queued in it.
    if (context && needs_primary && context->is_retained)
        driver.cuDevicePrimaryCtxRelease(device);
    if (context) {
        context->is_retained |= needs_primary;
        call->card = context->card;
    }
    pthread_mutex_unlock(&lock);
    return !call->status;
}

void *sb_call_scratch(sb_call *call, sb_int64 bytes)
{
    CUdeviceptr memory;
    if (!TRY(cuMemAllocFromPoolAsync, &memory, bytes, call->context->pool, call->stream))
        return NULL;
    return call->scratches[call->scratch_count++] = (void *)memory;
}

void sb_call_clear(sb_call *call, void *memory, sb_int64 bytes)
{
    (void)TRY(cuMemsetD8Async, (CUdeviceptr)memory, 0, bytes, call->stream);
}

// The module's text without its other kernels, which the driver would otherwise compile too.
static char *text_of_kernel(sb_call *call, const char *text, const char *name)
{
    static const char opening[] = ".visible .entry ", closing[] = "\n\n}\n";
    char *kept = allocate(call, strlen(text) + 1), *end = kept;
    if (!kept)
        return NULL;
    for (const char *entry; (entry = strstr(text, opening));) {
        const char *after = strstr(entry, closing) + strlen(closing), *its_name = entry + strlen(opening);
        bool is_wanted = strncmp(its_name, name, strlen(name)) == 0 && its_name[strlen(name)] == '(';
        end = mempcpy(end, text, (is_wanted ? after : entry) - text);
        text = after;
    }
    memcpy(end, text, strlen(text) + 1);
    return kept;
}

static CUfunction find_kernel(sb_call *call, const sb_kernel_launch *launch)
{
    sb_context *context = call->context;
    for (kernel *known = context->kernels; known; known = known->next)
        if (strcmp(known->name, launch->kernel) == 0)
            return known->function;
    char *text = text_of_kernel(call, module_texts[launch->module], launch->kernel);
    CUmodule module;
    CUfunction function = NULL;
    kernel *made = NULL;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    swap_capture_mode(&mode);
    if (TRY(cuModuleLoadData, &module, text) && TRY(cuModuleGetFunction, &function, module, launch->kernel) &&
        (!launch->shared_bytes ||
         TRY(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, call->card.shared_bytes)))
        made = allocate(call, sizeof *made);
    swap_capture_mode(&mode);
    free(text);
    if (made) {
        *made = (kernel){context->kernels, .function = function};
        memcpy(made->name, launch->kernel, sizeof made->name);
        context->kernels = made;
    }
    return function;
}

void sb_call_launch(sb_call *call, sb_kernel_launch launch, const void *plan)
{
    if (call->status || !launch.blocks)
        return;
    pthread_mutex_lock(&lock);
    CUfunction function = find_kernel(call, &launch);
    pthread_mutex_unlock(&lock);
    void *arguments[] = {(void *)plan};
    (void)TRY(cuLaunchKernel, function, launch.blocks, 1, 1, launch.threads, 1, 1, launch.shared_bytes, call->stream,
              arguments, NULL);
}

bool sb_call_fetch(sb_call *call, void *to, const void *from, size_t bytes)
{
    // The wait comes first: it fails cleanly on a stream that is being captured, where a copy would be recorded.
    return TRY(cuStreamSynchronize, call->stream) &&
           TRY(cuMemcpyDtoHAsync, to, (CUdeviceptr)from, bytes, call->stream) && TRY(cuStreamSynchronize, call->stream);
}

sb_status sb_call_leave(sb_call *call)
{
    while (call->scratch_count)
        succeeded(call, "cuMemFreeAsync",
                  driver.cuMemFreeAsync((CUdeviceptr)call->scratches[--call->scratch_count], call->stream));
    CUcontext popped;
    if (call->has_pushed)
        driver.cuCtxPopCurrent(&popped);
    return call->status;
}
