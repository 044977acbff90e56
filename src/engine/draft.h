// A program on its way from instructions to steps. Until slots are assigned, a slot's index names a value.
#pragma once

#include "base/map.h"
#include "engine/code.h"
#include "engine/engine.h"

typedef enum sb_value_kind { SB_VALUE_COMPUTED, SB_VALUE_LITERAL, SB_VALUE_SPECIAL } sb_value_kind;

typedef struct sb_draft_value {
    sb_value_kind kind;
    sb_width width;
    uint64_t number;             // the literal, or an sb_special
    const sb_variable *variable; // that it is the address of
} sb_draft_value;

typedef struct sb_draft_block {
    sb_basic_block basic_block;
    SB_LIST(sb_step) steps;
    uint32_t body_count; // the steps before those of the ending
    bool calls;          // it jumps to `taken`, a function's entry, which returns to `next`
    bool returns;        // its cases are the basic blocks that follow calls to its function
    uint32_t position;   // in the finished code
} sb_draft_block;

// A function that the kernel can reach. Its frame holds what it returns, its parameters, its local variables and,
// if it can be re-entered, room to save its registers; a callee's frame follows it.
typedef struct sb_routine {
    const sb_function *original, *function; // before and after sb_decoding.rewrite
    SB_LIST(struct sb_routine *) callees;
    sb_map offsets; // of each local and .param variable, from the frame's start
    uint32_t saves_offset, frame_size;
    uint32_t depth; // the local memory that it and its callees need
    bool recursive, allocates_stack;
    uint32_t mark;
    uint32_t entry, exit; // basic blocks
    sb_slot return_to;
} sb_routine;

typedef struct sb_draft {
    sb_arena *arena; // for what only decoding needs
    sb_arena *keep;  // the program's
    const sb_decoding *decoding;
    sb_program *program;
    sb_decoded *code;
    SB_LIST(sb_routine *) routines;          // callees before callers, the kernel last
    sb_map routine_of;                       // by original function
    SB_LIST(const sb_function *) pointed_to; // the possible targets of an indirect call
    sb_map shared_offsets;
    uint32_t stack_start; // of the local memory that alloca hands out
    SB_LIST(sb_draft_value) values;
    sb_map presets;
    SB_LIST(sb_draft_block *) basic_blocks;
    SB_LIST(sb_draft_block *) order;
    SB_LIST(sb_step) prologue;
} sb_draft;

// The stages of sb_decode, in order.
void sb_plan_frames(sb_draft *draft, const sb_function *kernel);
void sb_lower(sb_draft *draft);
void sb_lay_out(sb_draft *draft);
void sb_trace_provenance(sb_draft *draft);
void sb_assign_slots(sb_draft *draft);

// Where argument `index` of a call lies in the callee's frame, counting what it returns first.
uint32_t sb_argument_offset(const sb_operand *returns, uint32_t return_count, const sb_operand *arguments,
                            uint32_t index);

// Whether an indirect call's operands fit this function.
bool sb_can_reach(const sb_instruction *call, const sb_function *function);

static inline uint32_t sb_add_basic_block(sb_draft *draft)
{
    sb_draft_block *basic_block = SB_NEW(draft->arena, sb_draft_block, 1);
    SB_PUSH(draft->arena, draft->basic_blocks, basic_block);
    return draft->basic_blocks.count - 1;
}
