// A function's dataflow through registers: reaching definitions, conditional constant propagation, liveness and slices.
// A definition is the index of an instruction. That of a parameter in a register is the count of instructions.
#pragma once

#include "ptx/graph.h"

enum { SB_NOWHERE = -1 };

typedef struct sb_fact {
    sb_indices *reaching; // the definitions that reach each source, and then the guard
    bool is_reachable, is_live;
    bool is_guarded; // by a predicate that is not a constant
    bool is_constant;
    uint64_t constants[2]; // of its results
    uint32_t uses;         // the live operands that its results reach
    uint32_t position;     // in `order`
} sb_fact;

typedef struct sb_flow {
    const sb_function *function;
    sb_graph graph;
    sb_fact *facts;          // of each instruction
    sb_indices *definitions; // of each register, in ascending order
    sb_indices order;        // the reachable instructions, in reverse postorder
} sb_flow;

// Computes an instruction's results from what sb_constant_source says of its sources, or returns false.
typedef bool sb_folder(const sb_flow *flow, uint32_t instruction, uint64_t results[2]);

// With no `fold`, only immediates are constants.
sb_flow sb_flow_of(sb_arena *scratch, const sb_function *function, sb_folder *fold);

// Whether a source is a known constant. The guard counts as the source after the last.
bool sb_constant_source(const sb_flow *flow, uint32_t instruction, uint32_t source, uint64_t *bits);

// The one instruction that defines a source on every path, or SB_NOWHERE.
int64_t sb_sole_definition(const sb_flow *flow, uint32_t instruction, uint32_t source);

// The same as a pointer, if that instruction is an `op`; else NULL. `user` may be NULL too.
const sb_instruction *sb_defined_by(const sb_flow *flow, const sb_instruction *user, uint32_t source, sb_op op);

// Whether two sources, of one instruction or of two, are known to hold the same value.
bool sb_same_value(const sb_flow *flow, uint32_t first, uint32_t first_source, uint32_t second, uint32_t second_source);

// False for the source that a selp with a constant predicate does not select.
bool sb_reads_source(const sb_flow *flow, uint32_t instruction, uint32_t source);

// Whether the instruction has no side effects.
bool sb_is_pure(const sb_instruction *instruction);

// A slice is a flag for each of a function's registers.

static inline bool sb_is_in_slice(const bool *slice, const sb_operand *operand)
{
    return operand->kind == SB_OPERAND_REGISTER && slice[operand->index];
}

// Returns whether the slice has grown.
bool sb_add_results_to_slice(const sb_instruction *instruction, bool *slice);

// Adds every register that is computed from one in the slice. This is flow-insensitive, and stops at memory.
void sb_slice_forward(const sb_function *function, bool *slice);
