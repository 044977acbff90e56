// A program that asks NVRTC for machine code gets the PTX that it was made from, which our driver loads in its place.
#include "cuda/compilers/real.h"

#include <stddef.h>

enum { NVRTC_ERROR_INTERNAL_ERROR = 11 };

static int ask(const char *name, void *program, void *answer)
{
    int (*real)(void *, void *) = (int (*)(void *, void *))sb_real_function("libnvrtc.so.13", name);
    return real ? real(program, answer) : NVRTC_ERROR_INTERNAL_ERROR;
}

int nvrtcGetCUBINSize(void *program, size_t *size)
{
    return ask("nvrtcGetPTXSize", program, size);
}

int nvrtcGetCUBIN(void *program, char *code)
{
    return ask("nvrtcGetPTX", program, code);
}
