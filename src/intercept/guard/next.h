// For the functions of the C library that this folder replaces.
#pragma once

#include <dlfcn.h>
#include <gnu/lib-names.h>

// Defines next_<name>(), which gives the function that is replaced. It is looked up as the library loads, since the
// first call may come from a signal handler; but another library's constructor may call it even earlier. Where
// this library comes after the C library, it replaces the function only for its own calls.
#define SB_NEXT(name, Type)                                                                                            \
    static Type *next_##name(void)                                                                                     \
    {                                                                                                                  \
        static Type *_Atomic known;                                                                                    \
        if (!known)                                                                                                    \
            known = (Type *)(dlsym(RTLD_NEXT, #name) ?: dlsym(dlopen(LIBC_SO, RTLD_LAZY), #name));                     \
        return known;                                                                                                  \
    }                                                                                                                  \
    __attribute__((constructor)) static void look_up_##name(void)                                                      \
    {                                                                                                                  \
        next_##name();                                                                                                 \
    }
