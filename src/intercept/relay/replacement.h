// Under `run --as cpu --on gpu`, each module that the program loads is replaced by one that agrees with the CPU (see
// transform/agree/agree.h). The caller holds the lock.
#pragma once

#include "frontend/binary/code.h"
#include "intercept/driver/state.h"
#include "transform/agree/agree.h"

// What the driver has loaded.
typedef struct sb_loaded_code {
    void *handle;
    bool is_library;
    CUlibraryOption *options; // the program's own, for a library
    void **values;
    unsigned option_count;
} sb_loaded_code;

// Loads the rewritten `code`, unloads the original, and updates the handle. The result lives in the code's arena. If
// this raises, the original stays loaded.
sb_agreement *sb_replace(sb_loaded_code *loaded, sb_code *code);
