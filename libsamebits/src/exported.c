// Gives the library a copy of each inline function, for Python and Fortran.
#define SB_FLAT SB_API
#include "samebits/flat.h"

// Counts the exceptions that Numba's worker threads have dropped, and gives the count. See
// python/samebits/jit/guards.py.
SB_API sb_int64 sb_flat_count_dropped(int added);

sb_int64 sb_flat_count_dropped(int added)
{
    static sb_int64 count;
    return __atomic_add_fetch(&count, added, __ATOMIC_RELAXED);
}
