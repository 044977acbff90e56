#include "intercept/compilers/real.h"

#include "base/arena.h"

#include <dlfcn.h>
#include <stdio.h>

void *sb_real_function(const char *library, const char *name)
{
    static const struct {
        int release, mode;
    } attempts[] = {{13, RTLD_NOLOAD}, {12, RTLD_NOLOAD}, {13}, {12}};
    for (size_t i = 0; i < SB_COUNT(attempts); i++) {
        char file[64];
        (void)snprintf(file, sizeof file, "%s.%d", library, attempts[i].release);
        void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL | attempts[i].mode);
        if (handle)
            return dlsym(handle, name);
    }
    return NULL;
}
