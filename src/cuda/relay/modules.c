#include "cuda/relay/modules.h"

#include "base/map.h"
#include "cuda/code.h"
#include "cuda/host_code.h"
#include "cuda/relay/pairs.h"
#include "cuda/relay/real.h"

#include <stdio.h>

struct sb_card_module {
    void *handle;
    bool is_library, was_tried;
    const void *host_image; // where the program keeps it, among its kernels' host functions
    const char *problem;    // why its kernels are not captured, until the report has said so
    sb_code code;           // with no PTX if there is a problem
    sb_map kernels;         // by name
    sb_image *image;
    SB_LIST(uint64_t) variables;
};

static sb_arena arena;
static sb_map modules, kernels; // by the driver's handle, which it may use again

static const char vendors_problem[] = "Kernels of NVIDIA's libraries and of frameworks such as PyTorch ran on the "
                                      "card, and were not captured. Any memory "
                                      "that they could have written counts as written.";

static const char machine_code_problem[] =
    "Kernels that have machine code alone ran on the card, and were not captured. If they are yours, rebuild them with "
    "`samebits build`, or with -arch=sm_90, which keeps the PTX; or try --on cpu.";

typedef struct loading {
    void *handle;
    bool is_library;
    const void *image; // or
    const char *path;
    const void *caller;
    sb_card_module *module;
} loading;

static void read_code(void *context)
{
    const loading *load = context;
    if (load->image)
        sb_code_add_image(&load->module->code, samebits_ptx_of(load->image) ?: load->image);
    else
        sb_code_add_file(&load->module->code, load->path);
    sb_code_complete(&load->module->code);
}

static void keep_module(void *context)
{
    static sb_card_module vendors = {.problem = vendors_problem};
    loading *load = context;
    sb_card_module **slot = SB_RECORD(&arena, &modules, load->handle, sb_card_module *);
    *slot = &vendors;
    const void *fatbin = load->image ? sb_code_unwrapped(load->image) : NULL;
    if (sb_is_in_vendor_library(load->caller) || sb_is_in_vendor_library(fatbin))
        return;
    *slot = load->module = SB_NEW(&arena, sb_card_module, 1);
    **slot = (sb_card_module){load->handle, load->is_library, .host_image = fatbin, .code.gpu = sb_the_driver.card.gpu};
    if (sb_protect(read_code, load, NULL) == SB_OK)
        return;
    sb_arena_free(&load->module->code.arena);
    load->module->code = (sb_code){0};
    load->module->problem = machine_code_problem;
}

static CUresult note_load(loading load)
{
    SB_ENTER(SB_SESSION);
    return sb_result_of(sb_protect(keep_module, &load, NULL));
}

#define LOAD(call, ...)                                                                                                \
    SB_TRY(call);                                                                                                      \
    note_load((loading){__VA_ARGS__, .caller = SB_CALLER});                                                            \
    return CUDA_SUCCESS

SB_RELAY(cuModuleLoad, (CUmodule * module, const char *fname), LOAD(real(module, fname), *module, .path = fname))
SB_RELAY(cuModuleLoadData, (CUmodule * module, const void *image), LOAD(real(module, image), *module, .image = image))
SB_RELAY(cuModuleLoadFatBinary, (CUmodule * module, const void *fatCubin),
         LOAD(real(module, fatCubin), *module, .image = fatCubin))
SB_RELAY(cuModuleLoadDataEx,
         (CUmodule * module, const void *image, unsigned numOptions, CUjit_option *options, void **optionValues),
         LOAD(real(module, image, numOptions, options, optionValues), *module, .image = image))

#define LIBRARY_PARAMETERS                                                                                             \
    CUjit_option *jitOptions, void **jitOptionsValues, unsigned numJitOptions, CUlibraryOption *libraryOptions,        \
        void **libraryOptionValues, unsigned numLibraryOptions
#define LIBRARY_ARGUMENTS                                                                                              \
    jitOptions, jitOptionsValues, numJitOptions, libraryOptions, libraryOptionValues, numLibraryOptions

SB_RELAY(cuLibraryLoadData, (CUlibrary * library, const void *code, LIBRARY_PARAMETERS),
         LOAD(real(library, code, LIBRARY_ARGUMENTS), *library, true, code))
SB_RELAY(cuLibraryLoadFromFile, (CUlibrary * library, const char *fileName, LIBRARY_PARAMETERS),
         LOAD(real(library, fileName, LIBRARY_ARGUMENTS), *library, true, .path = fileName))

static CUresult note_unload(const void *handle)
{
    SB_ENTER(SB_SESSION);
    sb_card_module **slot = SB_FIND(&modules, handle, sb_card_module *), *module = slot ? *slot : NULL;
    if (!module || module->handle != handle)
        return CUDA_SUCCESS;
    SB_EACH (address, module->variables)
        sb_ledger_forget(*address, 1);
    if (module->image)
        sb_session_unload(sb_the_driver.session, module->image);
    sb_arena_free(&module->code.arena);
    module->code = (sb_code){0};
    *slot = NULL;
    return CUDA_SUCCESS;
}

SB_RELAY(cuModuleUnload, (CUmodule hmod), note_unload(hmod); return real(hmod))
SB_RELAY(cuLibraryUnload, (CUlibrary library), note_unload(library); return real(library))

// A handle that the driver has given for a named kernel of `parent`; or, with no name, for `parent` in another guise.
typedef struct naming {
    sb_map *map;
    const void *handle, *parent;
    const char *name;
} naming;

static void keep_handle(void *context)
{
    const naming *given = context;
    void **parent = SB_FIND(given->name ? &modules : given->map, given->parent, void *);
    void *meaning = parent ? *parent : NULL;
    if (given->name && meaning) {
        sb_card_module *module = meaning;
        size_t length = module->code.ptx.count ? strlen(given->name) : 0; // one record serves all that have no PTX
        sb_card_kernel *kernel = meaning = sb_map_record(&arena, &module->kernels, given->name, length, sizeof *kernel);
        if (!kernel->module)
            *kernel = (sb_card_kernel){module, sb_arena_text(&arena, given->name, length)};
    }
    *SB_RECORD(&arena, given->map, given->handle, void *) = meaning;
}

static CUresult note_handle(naming given)
{
    SB_ENTER(SB_SESSION);
    return sb_result_of(sb_protect(keep_handle, &given, NULL));
}

#define NAME(call, ...)                                                                                                \
    SB_TRY(call);                                                                                                      \
    note_handle((naming){__VA_ARGS__});                                                                                \
    return CUDA_SUCCESS

SB_RELAY(cuModuleGetFunction, (CUfunction * hfunc, CUmodule hmod, const char *name),
         NAME(real(hfunc, hmod, name), &kernels, *hfunc, hmod, name))
SB_RELAY(cuLibraryGetKernel, (CUkernel * pKernel, CUlibrary library, const char *name),
         NAME(real(pKernel, library, name), &kernels, *pKernel, library, name))
SB_RELAY(cuKernelGetFunction, (CUfunction * pFunc, CUkernel kernel),
         NAME(real(pFunc, kernel), &kernels, *pFunc, kernel))
SB_RELAY(cuLibraryGetModule, (CUmodule * pMod, CUlibrary library), NAME(real(pMod, library), &modules, *pMod, library))

sb_card_kernel *sb_card_kernel_of(const void *handle)
{
    static const char *unknown =
        "Kernels that the program did not look up by name ran on the card, and were not captured.";
    sb_card_kernel **slot = SB_FIND(&kernels, handle, sb_card_kernel *), *kernel = slot ? *slot : NULL;
    if (kernel && kernel->module->code.ptx.count)
        return kernel;
    const char **problem = kernel ? &kernel->module->problem : &unknown;
    if (*problem)
        sb_session_unchecked(sb_the_driver.session, *problem);
    *problem = NULL;
    return NULL;
}

// The card's pointers to functions mean nothing here, so a table of them stays the session's own.
static uint64_t address_on_card(void *context, const sb_variable *variable)
{
    sb_card_module *module = context;
    SB_EACH (relocation, variable->relocations)
        if (relocation->target.kind == SB_OPERAND_FUNCTION)
            return 0;
    CUdeviceptr address = 0;
    size_t size = 0;
    CUresult result =
        !module->is_library    ? SB_REAL(cuModuleGetGlobal_v2)(&address, &size, module->handle, variable->name)
        : variable->is_managed ? SB_REAL(cuLibraryGetManaged)(&address, &size, module->handle, variable->name)
                               : SB_REAL(cuLibraryGetGlobal)(&address, &size, module->handle, variable->name);
    if (result || size != variable->size)
        return 0;
    sb_ledger_forget(address, size);
    if (sb_session_find(sb_the_driver.session, address))
        return 0;
    SB_PUSH(&arena, module->variables, address);
    return address;
}

sb_kernel *sb_card_kernel_load(const sb_card_kernel *kernel)
{
    sb_session *session = sb_the_driver.session;
    sb_card_module *module = kernel->module;
    const sb_code *code = &module->code;
    if (!module->was_tried) {
        module->was_tried = true;
        sb_sources sources = {code->ptx.items,  code->twin.items, code->ptx.count,
                              code->twin.count, address_on_card,  module};
        module->image = sb_session_load(session, &sources, NULL);
        module->variables.count = module->image ? module->variables.count : 0;
        SB_EACH (address, module->variables)
            sb_ledger_adopt(sb_session_find(session, *address));
    }
    return module->image ? sb_image_kernel(module->image, kernel->entry) : NULL;
}

const sb_description *sb_card_kernel_description(const sb_card_kernel *kernel)
{
    const void *image = kernel->module->host_image;
    uintptr_t stub = image && !sb_description_of(kernel->entry) ? sb_symbol_beside((uintptr_t)image, kernel->entry) : 0;
    if (stub)
        samebits_describe_stub(kernel->entry, (const void *)stub);
    return sb_description_of(kernel->entry);
}

void sb_reach_variables(sb_reach *reach, const sb_card_kernel *kernel)
{
    SB_EACH (address, kernel->module->variables)
        sb_reach_address(reach, *address);
}
