// Decoded code, as the scheduler follows it. Basic blocks are numbered so that running the lowest one first makes
// diverged lanes reconverge.
#pragma once

#include "engine/step.h"

typedef enum sb_ending {
    SB_ENDING_JUMP,       // to `next`
    SB_ENDING_BRANCH,     // to `taken` where sources[0] holds, else to `next`
    SB_ENDING_SWITCH,     // to the case whose key sources[0] holds, else to `next`
    SB_ENDING_BARRIER,    // sources are the barrier's number, its thread count (or 0) and bar.red's predicate
    SB_ENDING_COLLECTIVE, // the last source is the mask
    SB_ENDING_EXIT,
    SB_ENDING_FAILURE,
} sb_ending;

typedef struct sb_case {
    uint64_t key;
    uint32_t target;
} sb_case;

typedef struct sb_basic_block {
    const sb_step *first, *last; // `last` is the step of the ending; one more follows it for a second result
    uint32_t next, taken;
    sb_ending ending;
    bool has_second_result;
    bool only_exits;
    SB_LIST(sb_case) cases;
    sb_result_code status; // of a failure
    const char *message;
} sb_basic_block;

// A slot that holds a literal, or a special register.
typedef struct sb_preset {
    sb_slot slot;
    uint64_t value; // the literal, or an sb_special
} sb_preset;

// Writes the `lanes` of `from` to `to`.
typedef void sb_merge(void *to, const void *from, sb_width width, sb_lanes lanes);

typedef struct sb_decoded {
    const sb_basic_block *basic_blocks;
    uint32_t entry;
    SB_LIST(sb_preset) literals;
    SB_LIST(sb_preset) launch_specials; // the same for every thread
    SB_LIST(sb_preset) warp_specials;
    uint32_t prologue_count; // the program's first steps, which give the same for every thread of a launch
    uint32_t frames_size;    // the part of local memory that calls reach without recursion
    bool polls;              // its threads may wait for each other through memory
    bool defers;             // its atomic additions can be deferred
    // It can wait, read the clock, print or call malloc, so what a block does depends on the blocks before it.
    bool needs_one_thread;
    sb_merge *merge;
} sb_decoded;
