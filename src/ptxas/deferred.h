// The operand order of f64 arithmetic, read from ptxas's machine code the first time that it matters.
#pragma once

#include "ptxas/ptxas.h"

typedef struct sb_deferred_orders {
    sb_arena *arena;
    sb_assembler assembler;
    sb_function function; // before sb_fuse
    bool is_resolved;
    sb_map orders; // an sb_order for each line of PTX that has one
    sb_arena scratch;
} sb_deferred_orders;
