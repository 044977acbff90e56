// Finds a driver call by its name and a release of CUDA.
#pragma once

#include <stdbool.h>

// NULL if that release had no such call.
void *sb_entry_point(const char *name, int version, bool per_thread, bool *is_known);
