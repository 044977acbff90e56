// Intercepts nvJitLink, so that a link gives PTX where the program expects machine code. The real library still does
// link-time optimisation, which affects the program's results. Our driver's linker then bundles its output with any PTX
// that was given directly.
#include "frontend/binary/register_limit.h"
#include "intercept/common/private.h"
#include "intercept/compilers/real.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// Only our own driver has this. On a card, this library is loaded for NVRTC's sake alone.
#pragma weak samebits_link_add

// nvJitLink.h is in a package of its own, and defines these entry points inline.
enum { SUCCESS, INVALID_INPUT = 3, INTERNAL = 6, NULL_INPUT = 10 };
enum { INPUT_LTOIR = 3, INPUT_ANY = 10 };

typedef struct link {
    void *real;
    CUlinkState gathered;
    bool optimises, wants_ptx, has_lto;
    char errors[1024];
    void *result;
    size_t size;
} link;

#define REAL(...) SB_CALL_REAL("libnvJitLink.so", INTERNAL, __VA_ARGS__)

int nvJitLinkVersion(unsigned *major, unsigned *minor)
{
    return REAL(nvJitLinkVersion, (unsigned *, unsigned *), major, minor);
}

static uintptr_t register_limit(uint32_t count, const char **options)
{
    unsigned limit = 0;
    for (uint32_t index = 0; index < count && !limit; index++)
        limit = sb_register_limit_in(options[index]);
    return limit;
}

int nvJitLinkCreate(link **handle, uint32_t count, const char **options)
{
    if (!handle || (count && !options))
        return NULL_INPUT;
    link *made = *handle = calloc(1, sizeof *made);
    const char **all = calloc((size_t)count + 2, sizeof *all);
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_MAX_REGISTERS};
    if (!made || !all ||
        cuLinkCreate(3, names,
                     (void *[]){made->errors, (void *)sizeof made->errors, (void *)register_limit(count, options)},
                     &made->gathered)) {
        free(all);
        return INTERNAL;
    }
    bool has_lines = false;
    for (uint32_t index = 0; index < count; index++) {
        all[index] = options[index];
        made->optimises |= strcmp(options[index], "-lto") == 0 || strcmp(options[index], "-dlto") == 0;
        made->wants_ptx |= strcmp(options[index], "-ptx") == 0;
        has_lines |= strcmp(options[index], "-g") == 0 || strcmp(options[index], "-lineinfo") == 0;
    }
    if (made->optimises && !made->wants_ptx) {
        all[count++] = "-ptx";
        if (!has_lines)
            all[count++] = "-lineinfo";
    }
    int result = REAL(nvJitLinkCreate, (void **, uint32_t, const char **), &made->real, count, all);
    free(all);
    return result;
}

int nvJitLinkDestroy(link **handle)
{
    if (!handle || !*handle)
        return NULL_INPUT;
    link *gone = *handle;
    int result = gone->real ? REAL(nvJitLinkDestroy, (void **), &gone->real) : SUCCESS;
    cuLinkDestroy(gone->gathered);
    free(gone);
    *handle = NULL;
    return result;
}

// With no `data`, `name` is a file's.
static int add(link *handle, int type, const void *data, size_t size, const char *name)
{
    static const char lto_magic[] = "\xed\x43\x4e\x7f";
    if (!handle)
        return NULL_INPUT;
    int is_lto = type == INPUT_LTOIR || handle->wants_ptx ||
                 (type == INPUT_ANY && data && size >= 4 && memcmp(data, lto_magic, 4) == 0);
    if (!is_lto && samebits_link_add(handle->gathered, data, size, name, handle->optimises ? &is_lto : NULL))
        return INVALID_INPUT;
    if (!is_lto)
        return SUCCESS;
    handle->has_lto = true;
    if (!data)
        return REAL(nvJitLinkAddFile, (void *, int, const char *), handle->real, type, name);
    return REAL(nvJitLinkAddData, (void *, int, const void *, size_t, const char *), handle->real, type, data, size,
                name);
}

int nvJitLinkAddData(link *handle, int type, const void *data, size_t size, const char *name)
{
    return data ? add(handle, type, data, size, name) : NULL_INPUT;
}

int nvJitLinkAddFile(link *handle, int type, const char *path)
{
    return path ? add(handle, type, NULL, 0, path) : NULL_INPUT;
}

// These go straight to the real library.
#define FORWARD(name, type)                                                                                            \
    int name(link *handle, type out)                                                                                   \
    {                                                                                                                  \
        return handle ? REAL(name, (void *, type), handle->real, out) : NULL_INPUT;                                    \
    }
FORWARD(nvJitLinkGetLinkedPtxSize, size_t *)
FORWARD(nvJitLinkGetLinkedPtx, char *)
FORWARD(nvJitLinkGetInfoLogSize, size_t *)
FORWARD(nvJitLinkGetInfoLog, char *)
FORWARD(nvJitLinkGetLinkedLTOIRSize, size_t *)
FORWARD(nvJitLinkGetLinkedLTOIR, void *)

static int optimise(link *handle)
{
    size_t size;
    int result = REAL(nvJitLinkComplete, (void *), handle->real);
    if (result || (result = nvJitLinkGetLinkedPtxSize(handle, &size)))
        return result;
    char *ptx = malloc(size);
    result = ptx ? nvJitLinkGetLinkedPtx(handle, ptx) : INTERNAL;
    if (!result && samebits_link_add(handle->gathered, ptx, size, NULL, NULL))
        result = INTERNAL;
    free(ptx);
    return result;
}

int nvJitLinkComplete(link *handle)
{
    if (!handle)
        return NULL_INPUT;
    int result = handle->has_lto ? optimise(handle) : SUCCESS;
    if (result)
        return result;
    return cuLinkComplete(handle->gathered, &handle->result, &handle->size) ? INTERNAL : SUCCESS;
}

int nvJitLinkGetLinkedCubinSize(link *handle, size_t *size)
{
    if (!handle || !size)
        return NULL_INPUT;
    *size = handle->size;
    return handle->result ? SUCCESS : INTERNAL;
}

int nvJitLinkGetLinkedCubin(link *handle, void *code)
{
    if (!handle || !code)
        return NULL_INPUT;
    if (!handle->result)
        return INTERNAL;
    memcpy(code, handle->result, handle->size);
    return SUCCESS;
}

int nvJitLinkGetErrorLogSize(link *handle, size_t *size)
{
    if (!handle || !size)
        return NULL_INPUT;
    *size = strlen(handle->errors) + 1;
    return *handle->errors ? SUCCESS : REAL(nvJitLinkGetErrorLogSize, (void *, size_t *), handle->real, size);
}

int nvJitLinkGetErrorLog(link *handle, char *log)
{
    if (!handle || !log)
        return NULL_INPUT;
    if (!*handle->errors)
        return REAL(nvJitLinkGetErrorLog, (void *, char *), handle->real, log);
    memcpy(log, handle->errors, strlen(handle->errors) + 1);
    return SUCCESS;
}

// C programs call each entry point by a name that holds the release of the header that they were built with.
#define ALIAS(name, release)                                                                                           \
    extern __typeof__(nvJitLink##name) __nvJitLink##name##_##release __attribute__((alias("nvJitLink" #name)));
// clang-format off
#define RELEASES(name) \
    ALIAS(name, 12_0) ALIAS(name, 12_1) ALIAS(name, 12_2) ALIAS(name, 12_3) ALIAS(name, 12_4) ALIAS(name, 12_5) \
    ALIAS(name, 12_6) ALIAS(name, 12_8) ALIAS(name, 12_9) \
    ALIAS(name, 13_0) ALIAS(name, 13_1) ALIAS(name, 13_2) ALIAS(name, 13_3) ALIAS(name, 13_4) ALIAS(name, 13_5)
// clang-format on

RELEASES(Create)
RELEASES(Destroy)
RELEASES(AddData)
RELEASES(AddFile)
RELEASES(Complete)
RELEASES(GetLinkedCubinSize)
RELEASES(GetLinkedCubin)
RELEASES(GetLinkedPtxSize)
RELEASES(GetLinkedPtx)
RELEASES(GetErrorLogSize)
RELEASES(GetErrorLog)
RELEASES(GetInfoLogSize)
RELEASES(GetInfoLog)
