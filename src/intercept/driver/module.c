// Modules, which also serve as CUDA's libraries, and the linker that makes their code.
#include "frontend/binary/code.h"
#include "intercept/driver/function.h"

#include <stdio.h>

struct CUmod_st {
    sb_handle handle;
    sb_image *image;
    sb_handles functions;
};

typedef struct jit_log {
    char *text;
    size_t size;
} jit_log;

typedef struct jit_options {
    jit_log errors;
    unsigned most_registers;
} jit_options;

struct CUlinkState_st {
    sb_handle handle;
    sb_code code;
    jit_log errors;
    sb_bytes bundle;
};

// Exactly one of `image`, `bytes` and `path` is set.
typedef struct input {
    const void *image;
    sb_bytes bytes;
    const char *path;
    sb_code *code;
} input;

static void add_input(void *context)
{
    input *given = context;
    if (given->image)
        sb_code_add_image(given->code, given->image);
    else if (given->path)
        sb_code_add_file(given->code, given->path);
    else
        sb_code_add(given->code, given->bytes);
}

static void complete(void *code)
{
    sb_code_complete(code);
}

static CUresult fail(const sb_error *error, jit_log errors)
{
    if (errors.size)
        (void)snprintf(errors.text, errors.size, "%s", error->message);
    return sb_result_of(error->status);
}

// A missing file is an ordinary error for the program. Code that samebits cannot read is also recorded as a refusal.
static CUresult reject(const sb_error *error, jit_log errors)
{
    fail(error, errors);
    if (error->status == SB_INVALID)
        return CUDA_ERROR_FILE_NOT_FOUND;
    sb_session_refuse(sb_the_driver.session, sb_this_thread.place, error->message);
    return error->status == SB_UNSUPPORTED ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_IMAGE;
}

// Empties the logs. The options that this leaves out concern only the speed of machine code.
static jit_options read_options(unsigned count, const CUjit_option *options, void **values)
{
    jit_log errors = {0}, information = {0};
    unsigned most_registers = 0;
    for (unsigned index = 0; options && values && index < count; index++) {
        CUjit_option option = options[index];
        jit_log *chosen = option < CU_JIT_ERROR_LOG_BUFFER ? &information : &errors;
        if (option == CU_JIT_INFO_LOG_BUFFER || option == CU_JIT_ERROR_LOG_BUFFER)
            chosen->text = values[index];
        else if (option == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES || option == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            chosen->size = (unsigned)(uintptr_t)values[index];
        else if (option == CU_JIT_MAX_REGISTERS)
            most_registers = (unsigned)(uintptr_t)values[index];
    }
    if (information.text && information.size)
        *information.text = '\0';
    if (!errors.text || !errors.size)
        return (jit_options){.most_registers = most_registers};
    *errors.text = '\0';
    return (jit_options){errors, most_registers};
}

static void release_module(void *object)
{
    CUmodule module = object;
    for (size_t index = 0; index < module->functions.count; index++)
        sb_handle_delete(module->functions.items[index]);
    sb_handles_clear(&module->functions);
    sb_session_unload(sb_the_driver.session, module->image);
}

// A library belongs to no context.
static CUresult load(CUmodule *module, bool is_library, input given, jit_options options)
{
    SB_ENTER((is_library ? SB_INITIALIZED : SB_CONTEXT) | SB_LOCATED);
    SB_REQUIRE(module && (given.image || given.path), INVALID_VALUE);
    sb_code code = {sb_the_driver.card.gpu, .most_registers = options.most_registers};
    given.code = &code;
    sb_error error;
    if (sb_protect(add_input, &given, &error) || sb_protect(complete, &code, &error)) {
        sb_arena_free(&code.arena);
        return reject(&error, options.errors);
    }
    sb_sources sources = {code.ptx.items, code.reference.items, code.ptx.count, code.reference.count};
    sb_image *image = sb_session_load(sb_the_driver.session, &sources, &error);
    sb_arena_free(&code.arena);
    if (!image)
        return fail(&error, options.errors);
    sb_handle handle = {SB_HANDLE_MODULE, is_library ? NULL : sb_current_context(), release_module};
    if (!(*module = sb_handle_new(sizeof **module, handle))) {
        sb_session_unload(sb_the_driver.session, image);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    (*module)->image = image;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoad(CUmodule *module, const char *fname)
{
    return load(module, false, (input){.path = fname}, (jit_options){0});
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int numOptions, CUjit_option *options,
                            void **optionValues)
{
    return load(module, false, (input){image}, read_options(numOptions, options, optionValues));
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return load(module, false, (input){image}, (jit_options){0});
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *fatCubin)
{
    return cuModuleLoadData(module, fatCubin);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_MODULE, hmod), INVALID_HANDLE);
    sb_handle_delete(hmod);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    return SB_GIVE(mode, CU_MODULE_LAZY_LOADING);
}

static CUresult function_of(CUfunction *function, CUmodule module, sb_kernel *kernel)
{
    SB_REQUIRE(kernel, NOT_FOUND);
    for (size_t index = 0; index < module->functions.count; index++)
        if (((CUfunction)module->functions.items[index])->kernel == kernel)
            return SB_GIVE(function, module->functions.items[index]);
    CUfunction made = sb_function_new(module, kernel);
    SB_REQUIRE(made, OUT_OF_MEMORY);
    SB_TRY(sb_handles_add(&module->functions, made));
    return SB_GIVE(function, made);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_MODULE, hmod), INVALID_HANDLE);
    SB_REQUIRE(name, INVALID_VALUE);
    return function_of(hfunc, hmod, sb_image_kernel(hmod->image, name));
}

CUresult cuModuleGetFunctionCount(unsigned int *count, CUmodule mod)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_MODULE, mod), INVALID_HANDLE);
    unsigned kernels = 0;
    while (sb_image_kernel_at(mod->image, kernels))
        kernels++;
    return SB_GIVE(count, kernels);
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned int numFunctions, CUmodule mod)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_MODULE, mod), INVALID_HANDLE);
    SB_REQUIRE(functions, INVALID_VALUE);
    for (unsigned index = 0; index < numFunctions && sb_image_kernel_at(mod->image, index); index++)
        SB_TRY(function_of(&functions[index], mod, sb_image_kernel_at(mod->image, index)));
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_MODULE, hmod), INVALID_HANDLE);
    SB_REQUIRE(name && (dptr || bytes), INVALID_VALUE);
    const sb_allocation *variable = sb_image_variable(hmod->image, name);
    SB_REQUIRE(variable, NOT_FOUND);
    SB_ANSWER(dptr, variable->address);
    SB_ANSWER(bytes, variable->size);
    return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jitOptions, void **jitOptionsValues,
                           unsigned int numJitOptions, CUlibraryOption *libraryOptions, void **libraryOptionValues,
                           unsigned int numLibraryOptions)
{
    (void)libraryOptions, (void)libraryOptionValues, (void)numLibraryOptions;
    return load((CUmodule *)library, true, (input){code}, read_options(numJitOptions, jitOptions, jitOptionsValues));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *fileName, CUjit_option *jitOptions,
                               void **jitOptionsValues, unsigned int numJitOptions, CUlibraryOption *libraryOptions,
                               void **libraryOptionValues, unsigned int numLibraryOptions)
{
    (void)libraryOptions, (void)libraryOptionValues, (void)numLibraryOptions;
    return load((CUmodule *)library, true, (input){.path = fileName},
                read_options(numJitOptions, jitOptions, jitOptionsValues));
}

CUresult cuLibraryUnload(CUlibrary library)
{
    return cuModuleUnload((CUmodule)library);
}

CUresult cuLibraryGetModule(CUmodule *pMod, CUlibrary library)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_MODULE, library), INVALID_HANDLE);
    return SB_GIVE(pMod, (CUmodule)library);
}

CUresult cuLibraryGetKernel(CUkernel *pKernel, CUlibrary library, const char *name)
{
    return cuModuleGetFunction((CUfunction *)pKernel, (CUmodule)library, name);
}

CUresult cuLibraryGetKernelCount(unsigned int *count, CUlibrary lib)
{
    return cuModuleGetFunctionCount(count, (CUmodule)lib);
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned int numKernels, CUlibrary lib)
{
    return cuModuleEnumerateFunctions((CUfunction *)kernels, numKernels, (CUmodule)lib);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name)
{
    return cuModuleGetGlobal(dptr, bytes, (CUmodule)library, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name)
{
    return cuModuleGetGlobal(dptr, bytes, (CUmodule)library, name);
}

static void release_link(void *object)
{
    sb_arena_free(&((CUlinkState)object)->code.arena);
}

// Works without cuInit, because our nvJitLink is built on it and NVIDIA's needs none.
CUresult cuLinkCreate(unsigned int numOptions, CUjit_option *options, void **optionValues, CUlinkState *stateOut)
{
    SB_ENTER(SB_SESSION);
    SB_REQUIRE(stateOut, INVALID_VALUE);
    CUlinkState link = *stateOut = sb_handle_new(sizeof *link, (sb_handle){SB_HANDLE_LINK, NULL, release_link});
    SB_REQUIRE(link, OUT_OF_MEMORY);
    link->code.gpu = sb_the_driver.card.gpu;
    jit_options chosen = read_options(numOptions, options, optionValues);
    link->errors = chosen.errors;
    link->code.most_registers = chosen.most_registers;
    return CUDA_SUCCESS;
}

CUresult samebits_link_add(CUlinkState link, const void *data, size_t size, const char *name, int *is_lto)
{
    SB_ENTER(SB_SESSION | SB_LOCATED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_LINK, link), INVALID_HANDLE);
    SB_REQUIRE(data || name, INVALID_VALUE);
    uint32_t before = link->code.ptx.count;
    link->code.met_lto = false;
    input given = {.bytes = {data, size}, .path = data ? NULL : name, .code = &link->code};
    sb_error error;
    sb_result_code status = sb_protect(add_input, &given, &error);
    if (is_lto && (*is_lto = link->code.met_lto)) {
        link->code.ptx.count = before;
        return CUDA_SUCCESS;
    }
    return status ? reject(&error, link->errors) : CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size, const char *name,
                       unsigned int numOptions, CUjit_option *options, void **optionValues)
{
    (void)name, (void)numOptions, (void)options, (void)optionValues;
    SB_REQUIRE(type <= CU_JIT_INPUT_LIBRARY, INVALID_VALUE);
    return samebits_link_add(state, data, size, NULL, NULL);
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path, unsigned int numOptions,
                       CUjit_option *options, void **optionValues)
{
    (void)numOptions, (void)options, (void)optionValues;
    SB_REQUIRE(type <= CU_JIT_INPUT_LIBRARY, INVALID_VALUE);
    return samebits_link_add(state, NULL, 0, path, NULL);
}

static void make_bundle(void *context)
{
    CUlinkState link = context;
    link->bundle = sb_code_bundle(&link->code);
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
    SB_ENTER(SB_SESSION);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_LINK, state), INVALID_HANDLE);
    SB_TRY(sb_result_of(sb_protect(make_bundle, state, NULL)));
    SB_ANSWER(sizeOut, state->bundle.size + 1);
    return SB_GIVE(cubinOut, (void *)state->bundle.data);
}

CUresult cuLinkDestroy(CUlinkState state)
{
    SB_ENTER(SB_SESSION);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_LINK, state), INVALID_HANDLE);
    sb_handle_delete(state);
    return CUDA_SUCCESS;
}
