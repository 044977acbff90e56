// With samebits's own driver behind it, stands for a real one: it takes Numba's machine code, and runs the PTX.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

typedef int loader(void **, const void *, void *, void *, unsigned, void *, void *, unsigned);

int cuLibraryLoadData(void **library, const void *code, void *a, void *b, unsigned c, void *d, void *e, unsigned f)
{
    const char *(*ptx_of)(const void *) = (const char *(*)(const void *))dlsym(RTLD_DEFAULT, "samebits_ptx_of");
    loader *load = (loader *)dlsym(dlopen("libcard.so.1", RTLD_LAZY), "cuLibraryLoadData");
    const char *ptx = ptx_of ? ptx_of(code) : NULL;
    return load(library, ptx ? ptx : code, a, b, c, d, e, f);
}
