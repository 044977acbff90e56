// Modules, which also serve as CUDA's libraries.
#include "intercept/driver/function.h"
#include "intercept/driver/link.h"

struct CUmod_st {
    sb_handle handle;
    sb_image *image;
    CUfunction functions;
};

static void release_module(void *object)
{
    CUmodule module = object;
    for (CUfunction function = module->functions, next; function; function = next) {
        next = function->next;
        free(function->offsets);
        sb_handle_delete(function);
    }
    sb_session_unload(sb_the_driver.session, module->image);
}

// A library belongs to no context.
static CUresult load(CUmodule *module, bool is_library, sb_code_input input, unsigned option_count,
                     const CUjit_option *options, void **values)
{
    SB_ENTER((is_library ? SB_INITIALIZED : SB_CONTEXT) | SB_LOCATED);
    __attribute__((cleanup(sb_link_release))) struct CUlinkState_st link = {0};
    sb_link_start(&link, option_count, options, values);
    SB_REQUIRE(module && (input.image || input.path), INVALID_VALUE);
    sb_code *code = &link.code;
    sb_error error;
    input.completes = true;
    if (sb_code_try_add(code, input, &error))
        return sb_link_reject(&link, &error);
    sb_sources sources = {code->ptx.items, code->reference.items, code->ptx.count, code->reference.count};
    sb_image *image = sb_session_load(sb_the_driver.session, &sources, &error);
    if (!image)
        return sb_link_fail(&link, &error);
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
    return load(module, false, (sb_code_input){.path = fname}, 0, NULL, NULL);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int numOptions, CUjit_option *options,
                            void **optionValues)
{
    return load(module, false, (sb_code_input){image}, numOptions, options, optionValues);
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    return SB_GIVE(mode, CU_MODULE_LAZY_LOADING);
}

static CUresult function_of(CUfunction *function, CUmodule module, sb_kernel *kernel)
{
    SB_REQUIRE(kernel, NOT_FOUND);
    for (CUfunction known = module->functions; known; known = known->next)
        if (known->kernel == kernel)
            return SB_GIVE(function, known);
    CUfunction made = sb_handle_new(sizeof *made, (sb_handle){SB_HANDLE_FUNCTION});
    SB_REQUIRE(made, OUT_OF_MEMORY);
    *made =
        (struct CUfunc_st){made->handle, module, module->functions, kernel, .dynamic_shared_limit = -1, .carveout = -1};
    module->functions = made;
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
    return load((CUmodule *)library, true, (sb_code_input){code}, numJitOptions, jitOptions, jitOptionsValues);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *fileName, CUjit_option *jitOptions,
                               void **jitOptionsValues, unsigned int numJitOptions, CUlibraryOption *libraryOptions,
                               void **libraryOptionValues, unsigned int numLibraryOptions)
{
    (void)libraryOptions, (void)libraryOptionValues, (void)numLibraryOptions;
    return load((CUmodule *)library, true, (sb_code_input){.path = fileName}, numJitOptions, jitOptions,
                jitOptionsValues);
}

CUresult cuLibraryGetModule(CUmodule *pMod, CUlibrary library)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_MODULE, library), INVALID_HANDLE);
    return SB_GIVE(pMod, (CUmodule)library);
}
