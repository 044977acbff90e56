// What a program hands to a session: code to load, and launches of the kernels that it finds there.
#pragma once

#include "analysis/common/launch_info.h"
#include "base/text.h"

typedef struct sb_session sb_session;
typedef struct sb_image sb_image; // a loaded module
typedef struct sb_kernel sb_kernel;

// PTX to link into one module, and the same program's reference build (see transform/vary.h), if any. The texts are
// copied.
typedef struct sb_sources {
    const sb_slice *ptx, *reference;
    size_t ptx_count, reference_count;
    // If set, gives the address at which one of the module's variables must lie, or 0 for any.
    uint64_t (*address_of)(void *context, const sb_variable *variable);
    void *context;
} sb_sources;

// These return NULL when there is none.
sb_kernel *sb_image_kernel(sb_image *image, const char *name);
sb_kernel *sb_image_kernel_at(sb_image *image, size_t index);
const sb_allocation *sb_image_variable(sb_image *image, const char *name);

// Its name in the PTX.
const char *sb_kernel_entry(const sb_kernel *kernel);

typedef struct sb_request {
    sb_kernel *kernel;
    const char *name; // as the user wrote it; NULL to have it worked out from the mangled one
    sb_dimensions grid, block;
    uint32_t dynamic_shared;
    uint32_t dynamic_shared_limit; // the function's attribute; 0 for the default
    bool cooperative;
    const void *parameters;      // parameter_size bytes
    const sb_array_view *arrays; // what is known of the arguments
    size_t array_count;
    sb_origin origin;
    const struct sb_passed *passed; // as in sb_launch_info
} sb_request;
