#include "intercept/runtime/registry.h"

#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>

typedef enum entity_kind { KERNEL, VARIABLE, MANAGED } entity_kind;

typedef struct entity {
    const void *symbol; // for a managed variable, the pointer through which the host reaches it
    const char *name;
    entity_kind kind;
    struct binary *binary;
    CUfunction function;
    struct entity *next;
} entity;

typedef struct binary {
    const void *image; // first, since nvcc's code takes the handle as a pointer to it
    CUlibrary library;
    int failure; // of loading, which is not tried twice
    entity *entities;
    struct binary *next;
} binary;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static binary *binaries;
static void *entities; // a search tree

static void unlock(const int *held)
{
    (void)held;
    pthread_mutex_unlock(&lock);
}

#define HOLD_LOCK __attribute__((cleanup(unlock), unused)) const int held = pthread_mutex_lock(&lock)

static int compare(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const entity *)left)->symbol, b = (uintptr_t)((const entity *)right)->symbol;
    return (a > b) - (a < b);
}

static entity *find(const void *symbol)
{
    entity **found = tfind(&(entity){symbol}, &entities, compare);
    return found ? *found : NULL;
}

// Registration cannot return an error. If memory runs out, later look-ups fail.
void **__cudaRegisterFatBinary(void *image)
{
    HOLD_LOCK;
    binary *added = calloc(1, sizeof *added);
    if (added) {
        *added = (binary){image, .next = binaries};
        binaries = added;
    }
    return (void **)added;
}

void __cudaRegisterFatBinaryEnd(void **handle)
{
    (void)handle;
}

// A template's kernel is registered by every module that has it, and the first one serves.
static void add(void **handle, entity_kind kind, const void *symbol, const char *name)
{
    HOLD_LOCK;
    binary *owner = (binary *)handle;
    entity *added = owner ? malloc(sizeof *added) : NULL;
    if (!added)
        return;
    *added = (entity){symbol, name, kind, owner, .next = owner->entities};
    owner->entities = added;
    tsearch(added, &entities, compare);
}

// These three get further arguments, which only repeat what the PTX says.
void __cudaRegisterFunction(void **handle, const char *stub, char *unused, const char *name)
{
    (void)unused;
    add(handle, KERNEL, stub, name);
}

void __cudaRegisterVar(void **handle, char *variable, char *unused, const char *name)
{
    (void)unused;
    add(handle, VARIABLE, variable, name);
}

void __cudaRegisterManagedVar(void **handle, void **pointer, char *unused, const char *name)
{
    (void)unused;
    add(handle, MANAGED, pointer, name);
}

// The module stays loaded: findings point into it, and the process is most likely ending.
void __cudaUnregisterFatBinary(void **handle)
{
    HOLD_LOCK;
    binary **link = &binaries, *gone = (binary *)handle;
    while (*link && *link != gone)
        link = &(*link)->next;
    if (!*link)
        return;
    *link = gone->next;
    for (entity *each = gone->entities, *next; each; each = next) {
        next = each->next;
        if (find(each->symbol) == each)
            tdelete(each, &entities, compare);
        free(each);
    }
    free(gone);
}

static int load(binary *wanted)
{
    if (wanted->library || wanted->failure)
        return wanted->failure;
    wanted->failure = cuLibraryLoadData(&wanted->library, wanted->image, NULL, NULL, 0, NULL, NULL, 0);
    for (entity *each = wanted->entities; each && !wanted->failure; each = each->next)
        if (each->kind == MANAGED)
            cuLibraryGetManaged((CUdeviceptr *)each->symbol, NULL, wanted->library, each->name);
    return wanted->failure;
}

// Called before the host first touches a managed variable.
char __cudaInitModule(void **handle)
{
    HOLD_LOCK;
    return (char)(handle && SB_SERVE(load((binary *)handle)) == cudaSuccess);
}

int sb_registered_kernel(CUfunction *function, const void *symbol)
{
    HOLD_LOCK;
    entity *kernel = find(symbol);
    if (!kernel || kernel->kind != KERNEL)
        return cuKernelGetFunction(function, (CUkernel)symbol) ? cudaErrorInvalidDeviceFunction : cudaSuccess;
    if (!kernel->function) {
        SB_TRY(load(kernel->binary));
        if (cuLibraryGetKernel((CUkernel *)&kernel->function, kernel->binary->library, kernel->name))
            return cudaErrorInvalidDeviceFunction;
        samebits_describe_stub(kernel->name, symbol);
    }
    return SB_GIVE(function, kernel->function);
}

void *sb_kernel_symbol(CUfunction function)
{
    HOLD_LOCK;
    for (binary *owner = binaries; owner; owner = owner->next)
        for (entity *each = owner->entities; each; each = each->next)
            if (each->function == function)
                return (void *)each->symbol;
    return function;
}

// The host names a managed variable by its own address.
static entity *find_managed(const void *address)
{
    for (binary *owner = binaries; owner && address; owner = owner->next)
        for (entity *each = owner->entities; each; each = each->next)
            if (each->kind == MANAGED && *(const void *const *)each->symbol == address)
                return each;
    return NULL;
}

int sb_registered_variable(CUdeviceptr *address, size_t *size, const void *symbol)
{
    HOLD_LOCK;
    entity *variable = find(symbol) ?: find_managed(symbol);
    if (!variable || variable->kind == KERNEL)
        return cudaErrorInvalidSymbol;
    SB_TRY(load(variable->binary));
    SB_REQUIRE(address || size, INVALID_VALUE);
    return cuLibraryGetGlobal(address, size, variable->binary->library, variable->name) ? cudaErrorInvalidSymbol
                                                                                        : cudaSuccess;
}

void sb_registry_unload(void)
{
    HOLD_LOCK;
    for (binary *owner = binaries; owner; owner = owner->next) {
        if (owner->library)
            cuLibraryUnload(owner->library);
        owner->library = NULL;
        for (entity *each = owner->entities; each; each = each->next)
            each->function = NULL;
    }
}
