// Reaching NVIDIA's own compilers from behind our stand-ins for their entry points.
#pragma once

#include <dlfcn.h>
#include <stddef.h>

// The function of that name in a library that is loaded already or lies on the search path, or NULL.
static inline void *sb_real_function(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    return handle ? dlsym(handle, name) : NULL;
}
