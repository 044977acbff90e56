#include "intercept/relay/modules.h"

#include "base/demangle.h"
#include "base/map.h"
#include "frontend/binary/code.h"
#include "frontend/debug/host_code.h"
#include "intercept/relay/host_arithmetic.h"
#include "intercept/relay/pairs.h"
#include "intercept/relay/real.h"
#include "intercept/relay/replacement.h"
#include "transform/agree/unsettled.h"

struct sb_card_module {
    void *handle;
    bool is_library, was_tried;
    const void *host_image; // where the program keeps it, among its kernels' host functions
    const char *problem;    // why its kernels are not captured, until the report has said so
    sb_code code;           // with no PTX if there is a problem
    sb_map kernels;         // by name
    sb_image *image;
    SB_LIST(uint64_t) variables;
    sb_agreement *agreement; // if it has been replaced
    const char *failure;     // or why its PTX could not be
};

static sb_arena arena;
static sb_map modules, kernels;             // by handle, which the driver may reuse
static SB_LIST(sb_card_kernel *) looked_up; // since sb_card_note_all_unsettled

static const char vendors_problem[] =
    "Kernels of NVIDIA's libraries and of frameworks such as PyTorch ran on the card, and were not captured. Any "
    "memory that they could have written counts as written.";

static const char machine_code_problem[] =
    "Kernels that have machine code alone ran on the card, and were not captured. If they are yours, rebuild them with "
    "`samebits build`, or with -arch=sm_90, which keeps the PTX; or try --on cpu.";

typedef struct loading {
    sb_loaded_code loaded;
    const void *image; // or
    const char *path;
    const void *caller;
    sb_card_module *module;
} loading;

static void replace(void *context)
{
    loading *load = context;
    load->module->agreement = sb_replace(&load->loaded, &load->module->code);
}

// CuPy's ready-made kernels have no reference builds, and would take minutes to compile again.
static bool is_vendors(const loading *load, const void *fatbin)
{
    return sb_is_in_vendor_library(load->caller) || sb_is_in_vendor_library(fatbin) ||
           (samebits_is_agreeing() && sb_is_in_cupy(fatbin));
}

// Only nvcc's runtime passes the wrapper around a fatbin.
static void note_runtime(const loading *load, const void *fatbin)
{
    if (fatbin != load->image && !samebits_is_agreeing() && !sb_is_in_shared_runtime(load->caller) &&
        !sb_is_in_cupy(fatbin))
        sb_session_unchecked(
            sb_the_driver.session,
            "The program does not use the shared runtime of CUDA 13, so launches and copies that its own runtime "
            "refuses without asking the driver go unseen. `samebits build` links that runtime, and --on cpu sees them "
            "all.");
}

static void keep_module(void *context)
{
    static sb_card_module vendors = {.problem = vendors_problem};
    loading *load = context;
    const void *fatbin = load->image ? sb_code_unwrapped(load->image) : NULL;
    sb_card_module *module = load->module = is_vendors(load, fatbin) ? &vendors : SB_NEW(&arena, sb_card_module, 1);
    sb_error error;
    if (module != &vendors) {
        note_runtime(load, fatbin);
        *module = (sb_card_module){.host_image = fatbin, .code.gpu = sb_the_driver.card.gpu};
        const void *image = load->image ? samebits_ptx_of(load->image) ?: load->image : NULL;
        if (sb_code_try_add(&module->code, (sb_code_input){image, load->path, .completes = !samebits_is_agreeing()},
                            NULL)) {
            sb_arena_free(&module->code.arena);
            module->code = (sb_code){0};
            module->problem = machine_code_problem;
        } else if (samebits_is_agreeing() && sb_protect(replace, load, &error)) {
            module->failure = sb_arena_format(&arena, "%.*s", (int)strcspn(error.message, "\n"), error.message);
        }
        module->handle = load->loaded.handle;
        module->is_library = load->loaded.is_library;
    }
    *SB_RECORD(&arena, &modules, load->loaded.handle, sb_card_module *) = module;
}

// Returns the handle for the program, which is another one if the module has been replaced.
static void *note_load(loading load)
{
    SB_WITH_LOCK (SB_SESSION)
        sb_protect(keep_module, &load, NULL);
    return load.loaded.handle;
}

#define LOAD(call, given, ...)                                                                                         \
    SB_TRY(call);                                                                                                      \
    *(given) = note_load((loading){.loaded.handle = *(given), __VA_ARGS__, .caller = SB_CALLER});                      \
    return CUDA_SUCCESS

SB_RELAY(cuModuleLoad, (CUmodule * module, const char *fname), LOAD(real(module, fname), module, .path = fname))
SB_RELAY(cuModuleLoadData, (CUmodule * module, const void *image), LOAD(real(module, image), module, .image = image))
SB_RELAY(cuModuleLoadFatBinary, (CUmodule * module, const void *fatCubin),
         LOAD(real(module, fatCubin), module, .image = fatCubin))
SB_RELAY(cuModuleLoadDataEx,
         (CUmodule * module, const void *image, unsigned numOptions, CUjit_option *options, void **optionValues),
         LOAD(real(module, image, numOptions, options, optionValues), module, .image = image))

#define LIBRARY_PARAMETERS                                                                                             \
    CUjit_option *jitOptions, void **jitOptionsValues, unsigned numJitOptions, CUlibraryOption *libraryOptions,        \
        void **libraryOptionValues, unsigned numLibraryOptions
#define LOAD_LIBRARY(from, ...)                                                                                        \
    LOAD(real(library, from, jitOptions, jitOptionsValues, numJitOptions, libraryOptions, libraryOptionValues,         \
              numLibraryOptions),                                                                                      \
         library, true, libraryOptions, libraryOptionValues, numLibraryOptions, __VA_ARGS__)

SB_RELAY(cuLibraryLoadData, (CUlibrary * library, const void *code, LIBRARY_PARAMETERS),
         LOAD_LIBRARY(code, .image = code))
SB_RELAY(cuLibraryLoadFromFile, (CUlibrary * library, const char *fileName, LIBRARY_PARAMETERS),
         LOAD_LIBRARY(fileName, .path = fileName))

static CUresult note_unload(const void *handle)
{
    SB_ENTER(SB_SESSION);
    sb_card_module **slot = SB_FIND(&modules, handle, sb_card_module *), *module = slot ? *slot : NULL;
    if (!module || module->handle != handle)
        return CUDA_SUCCESS;
    SB_EACH (address, module->variables)
        sb_allocations_forget(*address, 1);
    if (module->image)
        sb_session_unload(sb_the_driver.session, module->image);
    sb_arena_free(&module->code.arena);
    *module = (sb_card_module){.kernels = module->kernels};
    *slot = NULL;
    return CUDA_SUCCESS;
}

SB_RELAY(cuModuleUnload, (CUmodule hmod), note_unload(hmod); return real(hmod))
SB_RELAY(cuLibraryUnload, (CUlibrary library), note_unload(library); return real(library))

// A new handle from the driver: for the kernel `name` of the module `parent` or, with no name, an alias of `parent`.
typedef struct naming {
    sb_map *map;
    const void *handle, *parent;
    const char *name;
} naming;

static void keep_handle(void *context)
{
    const naming *given = context;
    void **parent = SB_FIND(given->name ? &modules : given->map, given->parent, void *);
    void *object = parent ? *parent : NULL;
    if (given->name && object) {
        sb_card_module *module = object;
        size_t length = module->handle ? strlen(given->name) : 0; // one record serves all of the vendors'
        sb_card_kernel *kernel = object = sb_map_record(&arena, &module->kernels, given->name, length, sizeof *kernel);
        if (!kernel->module) {
            *kernel = (sb_card_kernel){module, sb_arena_text(&arena, given->name, length)};
            SB_PUSH(&arena, looked_up, kernel);
        }
    }
    *SB_RECORD(&arena, given->map, given->handle, void *) = object;
}

#define NAME(call, ...)                                                                                                \
    SB_TRY(call);                                                                                                      \
    SB_WITH_LOCK (SB_SESSION)                                                                                          \
        sb_protect(keep_handle, &(naming){__VA_ARGS__}, NULL);                                                         \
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
    if (*problem) {
        sb_session_needs_card(sb_the_driver.session);
        sb_session_unchecked(sb_the_driver.session, *problem);
    }
    *problem = NULL;
    return NULL;
}

static void add_unsettled_notes(void *context)
{
    const sb_card_kernel *kernel = context;
    const sb_card_module *module = kernel->module;
    const sb_description *description = sb_description_of(kernel->entry);
    const char *name = description && description->name ? description->name : sb_plain_name(&arena, kernel->entry);
    sb_words sentences = {0};
    if (module->agreement)
        sentences = sb_agreement_unsettled(module->agreement, kernel->entry, name);
    else if (module->handle)
        SB_PUSH(&arena, sentences, sb_word_unchanged(&arena, name, module->failure));
    else if (module->problem)
        SB_PUSH(&arena, sentences, sb_vendors_unchanged);
    SB_EACH (sentence, sentences)
        sb_session_unchecked(sb_the_driver.session, *sentence);
    if (module->handle)
        sb_check_host(module->host_image);
}

static void note_unsettled(sb_card_kernel *kernel)
{
    sb_error error;
    if (!kernel->was_launched && sb_protect(add_unsettled_notes, kernel, &error))
        sb_session_refuse(sb_the_driver.session, (sb_place){0}, error.message);
    kernel->was_launched = true;
}

void sb_card_note_unsettled(const void *handle)
{
    static bool was_noted;
    sb_card_kernel **slot = SB_FIND(&kernels, handle, sb_card_kernel *);
    if (slot && *slot) {
        note_unsettled(*slot);
    } else if (!was_noted) {
        was_noted = true;
        sb_session_unchecked(sb_the_driver.session, sb_strangers_unknown);
    }
}

void sb_card_note_all_unsettled(void)
{
    SB_EACH (kernel, looked_up)
        note_unsettled(*kernel);
    looked_up.count = 0;
}

// The engine cannot call the card's function pointers, so a variable that holds any is not mirrored.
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
    sb_allocations_forget(address, size);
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
        sb_sources sources = {code->ptx.items,       code->reference.items, code->ptx.count,
                              code->reference.count, address_on_card,       module};
        module->image = sb_session_load(session, &sources, NULL);
        module->variables.count = module->image ? module->variables.count : 0;
        SB_EACH (address, module->variables)
            sb_allocations_adopt(sb_session_find(session, *address));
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
