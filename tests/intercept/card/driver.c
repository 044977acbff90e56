// With samebits's own driver behind it, stands for a real one: it takes Numba's machine code, and runs the PTX.
//
// It keeps each text that it is given in the folder that CARD_KEEPS names, and refuses any that holds CARD_REFUSES.
// With CARD_IS_SMALL, a kernel that has been rewritten is too large for full blocks until its registers are limited.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_PTX = 218, MAX_THREADS_PER_BLOCK = 0 };

#define BEHIND(function) ((__typeof__(&(function)))dlsym(dlopen("libcard.so.1", RTLD_LAZY), #function))

static bool latest_is_large;

static bool accepts(const char *code)
{
    static int count;
    const char *folder = getenv("CARD_KEEPS"), *refused = getenv("CARD_REFUSES");
    char path[4096];
    if (!strstr(code, "\n.target "))
        return true;
    (void)snprintf(path, sizeof path, "%s/%03d.ptx", folder ? folder : "", count++);
    FILE *file = folder ? fopen(path, "w") : NULL;
    if (file) {
        (void)fputs(code, file);
        (void)fclose(file);
    }
    latest_is_large = getenv("CARD_IS_SMALL") && strstr(code, "%temporary") && !strstr(code, ".maxnreg");
    return !refused || !strstr(code, refused);
}

int cuLibraryLoadData(void **library, const void *code, void *a, void *b, unsigned c, void *d, void *e, unsigned f)
{
    const char *(*ptx_of)(const void *) = (const char *(*)(const void *))dlsym(RTLD_DEFAULT, "samebits_ptx_of");
    const char *ptx = ptx_of ? ptx_of(code) : NULL;
    return accepts(code) ? BEHIND(cuLibraryLoadData)(library, ptx ? ptx : code, a, b, c, d, e, f) : INVALID_PTX;
}

int cuModuleLoadData(void **module, const void *code)
{
    return accepts(code) ? BEHIND(cuModuleLoadData)(module, code) : INVALID_PTX;
}

int cuModuleLoadDataEx(void **module, const void *code, unsigned a, void *b, void *c)
{
    return accepts(code) ? BEHIND(cuModuleLoadDataEx)(module, code, a, b, c) : INVALID_PTX;
}

static int halved(int result, int *value, int attribute)
{
    if (latest_is_large && attribute == MAX_THREADS_PER_BLOCK)
        *value /= 2;
    latest_is_large = false;
    return result;
}

int cuFuncGetAttribute(int *value, int attribute, void *function)
{
    return halved(BEHIND(cuFuncGetAttribute)(value, attribute, function), value, attribute);
}

int cuKernelGetAttribute(int *value, int attribute, void *kernel, int device)
{
    return halved(BEHIND(cuKernelGetAttribute)(value, attribute, kernel, device), value, attribute);
}
