#include "intercept/relay/replacement.h"

#include "base/reference.h"
#include "intercept/relay/failures.h"
#include "intercept/relay/real.h"

enum { MOST_THREADS = 1024, REGISTERS_A_BLOCK = 65536, LOG_SIZE = 600 };

typedef SB_LIST(sb_part) parts;
typedef SB_LIST(sb_bytes) fatbins;

// Takes each PTX text's reference build, or the text itself if it has none. NVIDIA's device runtime has PTX only for
// the newest card, so that part of a linked program stays as machine code.
static parts parts_of(sb_code *code, fatbins *staying)
{
    sb_arena *arena = &code->arena;
    parts found = {0};
    SB_EACH (text, code->reference)
        SB_PUSH(arena, found, (sb_part){sb_arena_text(arena, text->bytes, text->length), true});
    for (uint32_t i = 0; !code->reference.count && i < code->ptx.count; i++) {
        sb_slice text = code->ptx.items[i];
        size_t size = 0;
        const sb_bytes *fatbin = code->ptx.count > 1 ? SB_FIND(&code->too_new, i, sb_bytes) : NULL;
        const char *reference = fatbin ? NULL : sb_reference_unpack(arena, text.bytes, &text.length, &size);
        if (fatbin)
            SB_PUSH(arena, *staying, *fatbin);
        if (!reference)
            SB_PUSH(arena, found, (sb_part){sb_arena_text(arena, text.bytes, text.length), .stays = fatbin});
        for (const char *part = reference; part && part < reference + size; part += strlen(part) + 1)
            SB_PUSH(arena, found, (sb_part){part, true});
    }
    return found;
}

typedef struct attempt {
    const sb_loaded_code *original;
    sb_arena *arena;
    sb_agreement *agreement;
    fatbins staying;
    CUdevice device;
    bool borrows_context;
    CUlinkState link;
    int registers; // the least limit that a kernel has been given, or 0
    void *handle;
    char log[LOG_SIZE];
} attempt;

static void require(attempt *work, CUresult result)
{
    if (!result)
        return;
    work->log[strcspn(work->log, "\n")] = 0;
    sb_raise(SB_UNSUPPORTED, "the driver refused its rewritten PTX with %s%s%s", sb_error_name(result),
             *work->log ? ": " : "", work->log);
}

static void unload(const attempt *work, void *handle)
{
    if (handle && work->original->is_library)
        SB_REAL(cuLibraryUnload)(handle);
    else if (handle)
        SB_REAL(cuModuleUnload)(handle);
}

// A library may be loaded before there is a context, and the linker needs one.
static void borrow_context(attempt *work)
{
    CUcontext context = NULL;
    if (SB_REAL(cuCtxGetCurrent)(&context) || context)
        return;
    require(work, SB_REAL(cuDevicePrimaryCtxRetain)(&context, work->device));
    work->borrows_context = true;
    require(work, SB_REAL(cuCtxPushCurrent_v2)(context));
}

static const void *link_texts(attempt *work, sb_words texts)
{
    // The linker keeps these, and writes to them later.
    CUjit_option *options = SB_NEW(work->arena, CUjit_option, 3);
    void **values = SB_NEW(work->arena, void *, 3), *cubin = NULL;
    options[0] = CU_JIT_ERROR_LOG_BUFFER, values[0] = work->log;
    options[1] = CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, values[1] = (void *)(sizeof work->log - 1);
    options[2] = CU_JIT_MAX_REGISTERS, values[2] = (void *)(uintptr_t)work->registers;
    size_t size = 0;
    borrow_context(work);
    require(work, SB_REAL(cuLinkCreate_v2)(work->registers ? 3 : 2, options, values, &work->link));
    SB_EACH (text, texts)
        require(work, SB_REAL(cuLinkAddData_v2)(work->link, CU_JIT_INPUT_PTX, (void *)*text, strlen(*text) + 1, NULL, 0,
                                                NULL, NULL));
    SB_EACH (fatbin, work->staying)
        require(work, SB_REAL(cuLinkAddData_v2)(work->link, CU_JIT_INPUT_FATBINARY, (void *)fatbin->data, fatbin->size,
                                                NULL, 0, NULL, NULL));
    require(work, SB_REAL(cuLinkComplete)(work->link, &cubin, &size));
    const void *kept = memcpy(SB_NEW(work->arena, char, size + 1), cubin, size);
    SB_REAL(cuLinkDestroy)(work->link);
    work->link = NULL;
    return kept;
}

static void load(attempt *work, sb_words texts)
{
    const sb_loaded_code *original = work->original;
    const void *image = texts.count + work->staying.count > 1 ? link_texts(work, texts) : texts.items[0];
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {work->log, (void *)(sizeof work->log - 1)}, *handle = NULL;
    unload(work, work->handle);
    work->handle = NULL;
    // A library may be compiled later, when a log would be gone.
    if (original->is_library)
        require(work, SB_REAL(cuLibraryLoadData)((CUlibrary *)&handle, image, NULL, NULL, 0, original->options,
                                                 original->values, original->option_count));
    else
        require(work, SB_REAL(cuModuleLoadDataEx)((CUmodule *)&handle, image, SB_COUNT(options), options, values));
    work->handle = handle;
}

// The largest block that a kernel can be launched with. Asking also compiles the kernel.
static CUresult largest_block(const attempt *work, void *handle, const char *entry, int *threads)
{
    const CUfunction_attribute wanted = CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
    CUkernel kernel = NULL;
    CUfunction function = NULL;
    if (work->original->is_library)
        return SB_REAL(cuLibraryGetKernel)(&kernel, handle, entry)
                   ?: SB_REAL(cuKernelGetAttribute)(threads, wanted, kernel, work->device);
    return SB_REAL(cuModuleGetFunction)(&function, handle, entry)
               ?: SB_REAL(cuFuncGetAttribute)(threads, wanted, function);
}

// A rewritten kernel must still allow the original's block size. Returns whether any kernel's registers were limited.
static bool limit_registers(attempt *work)
{
    sb_words kernels = sb_agreement_kernels(work->agreement);
    SB_EACH (entry, kernels) {
        int now = 0, before = 0;
        CUresult result = largest_block(work, work->handle, *entry, &now);
        require(work, result == CUDA_ERROR_NOT_FOUND ? CUDA_SUCCESS : result); // a linker drops what nothing names
        if (result || now == MOST_THREADS || largest_block(work, work->original->handle, *entry, &before) ||
            before <= now)
            continue;
        int registers = REGISTERS_A_BLOCK / before / 8 * 8;
        registers = registers < UINT8_MAX ? registers : UINT8_MAX;
        sb_agreement_limit(work->agreement, *entry, registers);
        work->registers = work->registers && work->registers < registers ? work->registers : registers;
    }
    return work->registers;
}

static void try_replacement(void *context)
{
    attempt *work = context;
    sb_words texts = sb_agreement_texts(work->agreement);
    if (!texts.count)
        return;
    if (SB_REAL(cuCtxGetDevice)(&work->device))
        work->device = 0;
    load(work, texts);
    if (limit_registers(work))
        load(work, sb_agreement_texts(work->agreement));
}

sb_agreement *sb_replace(sb_loaded_code *loaded, sb_code *code)
{
    fatbins staying = {0};
    parts all = parts_of(code, &staying);
    int driver = CUDA_VERSION;
    SB_REAL(cuDriverGetVersion)(&driver);
    attempt work = {loaded, &code->arena, sb_agreement_new(&code->arena, all.items, all.count, driver), staying};
    sb_error error;
    sb_result_code status = sb_protect(try_replacement, &work, &error);
    if (work.link)
        SB_REAL(cuLinkDestroy)(work.link);
    if (work.borrows_context) {
        SB_REAL(cuCtxPopCurrent_v2)(&(CUcontext){0});
        SB_REAL(cuDevicePrimaryCtxRelease_v2)(work.device);
    }
    if (status) {
        unload(&work, work.handle);
        sb_raise(status, "%s", error.message);
    }
    if (work.handle) {
        unload(&work, loaded->handle);
        loaded->handle = work.handle;
    }
    return work.agreement;
}
