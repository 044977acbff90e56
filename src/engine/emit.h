// The functions with which lowering appends steps to a draft.
#pragma once

#include "engine/draft.h"

typedef struct sb_emitter {
    sb_draft *draft;
    sb_routine *routine;
    const sb_instruction *instruction; // being lowered
    uint32_t current;                  // the basic block being filled
    uint32_t first_register, first_label;
    sb_slot frame, stack, carry; // the frame pointer, alloca's stack pointer, and the carry flag
} sb_emitter;

#define SB_NO_SLOT ((sb_slot){0})
#define SB_SLOTS(...) (const sb_slot[]){__VA_ARGS__}, SB_COUNT(((const sb_slot[]){__VA_ARGS__}))

_Noreturn void sb_refuse_instruction(const sb_emitter *emitter, const char *reason);

sb_slot sb_new_value(sb_emitter *emitter, sb_type type);
sb_slot sb_literal(sb_emitter *emitter, sb_type type, uint64_t bits);
sb_slot sb_register_slot(const sb_emitter *emitter, uint32_t index);

// The slot that holds an operand, after any steps needed to work it out; and the slot that a result goes to.
sb_slot sb_source_slot(sb_emitter *emitter, const sb_operand *operand);
sb_slot sb_destination(sb_emitter *emitter, const sb_operand *operand);

// The pointer is valid only until the next step is emitted.
sb_step *sb_emit_step(sb_emitter *emitter, sb_form form, sb_slot result, const sb_slot *sources, size_t count);
void sb_emit_move(sb_emitter *emitter, sb_slot to, sb_slot from);
sb_slot sb_emit_binary(sb_emitter *emitter, sb_op op, sb_slot result, sb_slot a, uint64_t b);

typedef struct sb_address {
    sb_slot base;
    int64_t offset;
    sb_modifier space;
} sb_address;

// An operand in brackets, of an instruction that names `space`.
sb_address sb_address_of(sb_emitter *emitter, const sb_operand *operand, sb_modifier space);
sb_address sb_frame_address(sb_emitter *emitter, uint32_t offset);
uint64_t sb_window_of(sb_modifier space);

// Emits an ld, st, atom or red.
sb_step *sb_emit_access(sb_emitter *emitter, sb_form form, sb_slot result, sb_address address, const sb_slot *operands,
                        size_t count);

// Closes the current basic block with a step that has these sources, and opens `next`.
sb_draft_block *sb_end_basic_block(sb_emitter *emitter, sb_ending ending, uint32_t next, const sb_slot *sources,
                                   size_t count);

// Branches to `target` in the lanes where `predicate` equals `when`. The others continue in a new basic block.
void sb_emit_branch(sb_emitter *emitter, sb_slot predicate, bool when, uint32_t target);
void sb_emit_jump(sb_emitter *emitter, uint32_t target);
void sb_emit_failure(sb_emitter *emitter, sb_result_code status, const char *message);

// calls.c

void sb_lower_entry(sb_emitter *emitter);
void sb_lower_call(sb_emitter *emitter);

// Fills the routine's exit basic block, which must be the current one.
void sb_lower_exit(sb_emitter *emitter);

// asynchronous.c

void sb_lower_copy(sb_emitter *emitter);
void sb_lower_bulk_copy(sb_emitter *emitter);
void sb_lower_mbarrier(sb_emitter *emitter);
