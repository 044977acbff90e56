// What the program has loaded onto the card, and the PTX behind it. The caller holds the lock.
#pragma once

#include "intercept/driver/description.h"
#include "intercept/relay/allocations.h"

typedef struct sb_card_module sb_card_module;

typedef struct sb_card_kernel {
    sb_card_module *module;
    const char *entry;
    bool was_launched;
    bool is_named; // --kernel selects it
    const sb_description *description;
    uint64_t chosen; // as for sb_mirror_wants
} sb_card_kernel;

// The kernel behind a CUfunction or a CUkernel. NULL if it is a vendor's or has no PTX, which the report then says.
sb_card_kernel *sb_card_kernel_of(const void *handle);

// Under `run --as cpu --on gpu`: notes in the report, once per kernel, what in it may still differ from the CPU. The
// second does so for every kernel that has been looked up.
void sb_card_note_unsettled(const void *handle);
void sb_card_note_all_unsettled(void);

// The session's copy of the kernel, whose module is loaded on first use. If it is NULL, the report says why.
sb_kernel *sb_card_kernel_load(const sb_card_kernel *kernel);

// From the Python hook, or else from the debugging information of its host function; or NULL.
const sb_description *sb_card_kernel_description(const sb_card_kernel *kernel);

// Adds the variables of its module, which must have been loaded. Raises.
void sb_reach_variables(sb_reach *reach, const sb_card_kernel *kernel);
