// The variables of the functions on this thread's stack, and of their source files, from the debugging information.
// Those that live in registers are not seen.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A variable or a member that holds numbers or pointers, one or an array of them.
typedef struct sb_host_variable {
    uintptr_t address;
    size_t size;
    bool is_pointer;
    // Of the numbers that it holds or points to. `encoding` is a DW_ATE constant, or 0 for anything but a number.
    unsigned encoding, element_size;
    const char *type_name;
} sb_host_variable;

// Calls `visit` for each, under a lock, in the user's innermost few frames. Never raises.
void sb_visit_host_variables(void (*visit)(const sb_host_variable *variable, void *context), void *context);
