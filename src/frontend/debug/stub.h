// Reads a kernel's parameters off the host function, of the same name and type, that nvcc makes for it.
#pragma once

#include "base/arena.h"

// A pointer or an array among a kernel's parameters.
typedef struct sb_kernel_argument {
    const char *name;
    const char *type;           // of its elements, as PTX spells it; NULL for a record or an unknown one
    uint32_t parameter, offset; // where its address lies
    uint32_t element_size;
    uint32_t dimensions; // its shape and then its strides are the parameters after that one
} sb_kernel_argument;

typedef SB_LIST(sb_kernel_argument) sb_arguments;

// The pointers among the parameters, those within structures too. None without debugging information. Never raises.
sb_arguments sb_stub_arguments(sb_arena *arena, const void *stub);

// The name of parameter `index` in the first declaration of `function` in `source`, or NULL; and the same with the type
// before it. They raise.
const char *sb_declared_parameter(sb_arena *arena, const char *source, const char *function, uint32_t index);
const char *sb_declared_name(sb_arena *arena, const char *source, const char *function, uint32_t index);
