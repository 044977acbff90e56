// What ptxas knows of a function when it fuses: which values are constants, where each operand comes from, what is
// dead, and which stretches of code run straight through.
#pragma once

#include "ptx/graph.h"

enum { SB_NOWHERE = -1 };

// The instructions that may have written the register that an operand reads.
typedef struct sb_writers {
    const uint32_t *writers;
    uint32_t count;
} sb_writers;

typedef struct sb_fact {
    sb_writers *reaches; // for each source, and then the guard
    bool is_reached, is_live;
    bool is_guarded; // by a predicate that is not known
    bool is_constant;
    uint64_t constants[2]; // of its results
    uint32_t stretch;      // instructions share a number if control passes straight between them
    uint32_t readers;      // live operands that may read its results
    uint32_t position;     // in `order`
} sb_fact;

typedef struct sb_flow {
    const sb_function *function;
    sb_graph graph;
    sb_fact *facts;          // for each instruction
    SB_LIST(uint32_t) order; // the instructions reached, each after all that must run before it
    uint32_t *writer_counts; // for each register
    uint32_t *last_writers;  // for each register that has any
} sb_flow;

sb_flow sb_flow_of(sb_arena *scratch, const sb_function *function);

// Whether a source is a known constant. The guard counts as the source after the last.
bool sb_constant_source(const sb_flow *flow, uint32_t instruction, uint32_t source, uint64_t *bits);

// The one instruction that a source's value comes from on every path, or SB_NOWHERE.
int64_t sb_sole_writer(const sb_flow *flow, uint32_t instruction, uint32_t source);

// Whether two sources, of one instruction or of two, are known to hold the same value.
bool sb_same_value(const sb_flow *flow, uint32_t first, uint32_t first_source, uint32_t second, uint32_t second_source);

// Whether an instruction reads a source at all, which a selp with a known predicate does not.
bool sb_reads_source(const sb_flow *flow, uint32_t instruction, uint32_t source);

// Whether the instruction does nothing but give its results.
bool sb_only_computes(const sb_instruction *instruction);

// Whether ptxas turns the instruction into a branch or a call before it fuses.
bool sb_breaks_stretch(const sb_flow *flow, uint32_t index);
