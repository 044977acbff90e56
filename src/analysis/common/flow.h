// Static questions that the checks ask about a program's addresses, branches and indices.
#pragma once

#include "engine/engine.h"
#include "ptx/dataflow.h"

static inline bool sb_is_integral(sb_type type)
{
    return sb_kind_of(type) != SB_KIND_FLOAT && sb_kind_of(type) != SB_KIND_PACKED;
}

static inline bool *sb_empty_slice(sb_arena *arena, const sb_function *function)
{
    return SB_NEW(arena, bool, function->registers.count + 1);
}

// Whether a branch on the thread's index skips a barrier and reaches a later one. An early return does not.
bool sb_flow_bypasses(sb_arena *arena, const sb_step *barrier);

// Whether two accesses name their address in the same way.
bool sb_flow_same_address(const sb_step *first, const sb_step *second);

// The registers that depend on data, and not only on indices and parameters.
const bool *sb_slice_from_data(sb_arena *arena, const sb_function *function);

// Whether an access's address depends on data, and not only on indices and parameters.
bool sb_flow_scatters(sb_arena *arena, const sb_step *step);

// A load that the compiler has hoisted out of a loop has no line of its own, and seems to be on the line before. If
// that is a barrier's, returns the first instruction on another line that uses the value. Otherwise NULL.
const sb_instruction *sb_flow_user_of_moved_load(sb_arena *arena, const sb_step *step);

typedef SB_LIST(const sb_function *) sb_functions;

// The kernel and all that it calls, as the passes left them.
sb_functions sb_functions_of(sb_arena *arena, const sb_program *program);

// Whether data may decide an address or a branch anywhere in the program.
bool sb_flow_is_steered(sb_arena *arena, const sb_program *program);

// Which indices a program takes, by axis.
typedef struct sb_indexing {
    // The first instruction that reads the thread's index, and the first that computes with the block's; or NULL.
    const sb_instruction *reads_thread[3], *reads_block[3];
    bool scales_block[3]; // it multiplies the block's index by the block's size
    bool reads_size[3];   // of the block
    bool mixes_axes[3];   // it scales the block's index by another axis's size, and adds this axis's thread index
} sb_indexing;

sb_indexing sb_flow_indexing(sb_arena *arena, const sb_launch *launch);
