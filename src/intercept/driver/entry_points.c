// An entry point for every call in cuda.h, and the table behind cuGetProcAddress. Each is a weak symbol that refuses
// the call, which the other files override. This file must not include CUDA's own declarations.
#include "intercept/driver/entry_points.h"

#include "base/arena.h"
#include "intercept/common/per_thread.h"

#include <string.h>

int samebits_refuse_call(const char *name);

#define SB_CALL(name, version, symbol, per_thread_symbol)                                                              \
    __attribute__((weak)) int symbol(void)                                                                             \
    {                                                                                                                  \
        return samebits_refuse_call(#symbol);                                                                          \
    }
#include "driver_calls.def"
#undef SB_CALL

#include "driver_per_thread.def"

typedef void entry_point(void);

// Each call's versions stand together, the oldest first.
static const struct {
    const char *name;
    int version;
    entry_point *legacy, *per_thread;
} calls[] = {
#define SB_CALL(name, version, symbol, per_thread_symbol)                                                              \
    {#name, version, (entry_point *)symbol, (entry_point *)per_thread_symbol},
#include "driver_calls.def"
#undef SB_CALL
};

void *sb_entry_point(const char *name, int version, bool per_thread, bool *is_known)
{
    entry_point *found = NULL;
    *is_known = false;
    for (size_t index = 0; index < SB_COUNT(calls); index++) {
        if (strcmp(calls[index].name, name) != 0)
            continue;
        *is_known = true;
        if (calls[index].version <= version)
            found = per_thread ? calls[index].per_thread : calls[index].legacy;
    }
    return (void *)found;
}
