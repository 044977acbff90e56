// Runs kernels on the CPU, with the results that a card gives, bit for bit. A kernel is decoded once, each dispatch
// runs 32 lanes, and blocks are spread over threads.
#pragma once

#include "base/progress.h"
#include "engine/observer.h"
#include "engine/overlay.h"

#include <stdio.h>

// A kernel and all that it can call, ready to run.
typedef struct sb_program {
    const sb_function *kernel;
    const sb_step *steps;
    uint32_t step_count, slot_count;
    uint32_t parameter_size;
    uint32_t shared_size; // static; dynamic shared memory starts here
    uint32_t local_size;  // for each thread
    bool allocates;       // it may call malloc or free
    SB_LIST(sb_placement) placements;
    const struct sb_decoded *code; // the engine's own
} sb_program;

#define SB_EACH_STEP(step, program)                                                                                    \
    for (const sb_step *step = (program)->steps; (step) < (program)->steps + (program)->step_count; (step)++)

typedef struct sb_decoding {
    const sb_module *module; // for the targets of indirect calls; its variables must have their addresses
    // If set, gives the function to run in place of each one reached.
    const sb_function *(*rewrite)(void *context, sb_arena *arena, const sb_function *function);
    void *context;
    bool portable; // do without AVX2 and FMA even where the processor has them
} sb_decoding;

// Raises SB_UNSUPPORTED for what it cannot run. The program belongs to `arena`.
const sb_program *sb_decode(sb_arena *arena, const sb_function *kernel, const sb_decoding *decoding);

// Where parameter `index` lies among a kernel's parameters; for `index` equal to their count, the size of them all.
uint32_t sb_parameter_offset(const sb_function *kernel, uint32_t index);

// The value of a pointer to this function, the same in every module that has one of its name.
uint64_t sb_function_address(const sb_function *function);

typedef enum sb_schedule {
    SB_SCHEDULE_WARPS,   // the lanes of a warp in step
    SB_SCHEDULE_THREADS, // one thread after another, each up to its next barrier or warp operation
    // The rest are for a launch on one thread, with observers.
    SB_SCHEDULE_BACKWARDS, // warps, with blocks, warps and the lanes of an atomic going from last to first
    SB_SCHEDULE_TURNS,     // warps, with all the blocks begun at once and each warp yielding after a store
    SB_SCHEDULE_POLLS,     // likewise, but yielding after a volatile or atomic read
} sb_schedule;

static inline bool sb_takes_turns(sb_schedule schedule)
{
    return schedule == SB_SCHEDULE_TURNS || schedule == SB_SCHEDULE_POLLS;
}

enum { SB_MOST_PRINTED = 32 }; // arguments of one printf, as on a card

typedef struct sb_printed_number {
    sb_type type;
    uint64_t bits, address;
    uint64_t destination; // if the printer sets it, the engine copies the number there, and observers see the copy
} sb_printed_number;

// One thread's call of printf.
typedef struct sb_printed_line {
    const struct sb_launch *launch;
    const sb_step *step;
    uint64_t block;
    uint32_t thread;
    uint64_t wording; // a hash of the format, and of the strings that it prints
    const char *text;
    unsigned count;
    sb_printed_number numbers[SB_MOST_PRINTED];
} sb_printed_line;

// Receives each line that a launch on one thread prints. `take` may raise.
typedef struct sb_printer {
    void (*take)(void *self, sb_printed_line *line);
    void *self;
} sb_printer;

typedef struct sb_launch {
    const sb_program *program;
    sb_dimensions grid, block;
    uint32_t dynamic_shared;
    const void *parameters;
    uint64_t grid_workspace; // for a cooperative launch, zeroed device memory for the grid's barrier; else 0

    sb_memory *memory;
    sb_overlay *overlay; // another version of memory to run on, or NULL for the real one
    // If set, called once for each allocation before the launch first writes it. May raise.
    void (*writing)(void *context, sb_allocation *allocation, const sb_step *step);
    void *context;
    sb_schedule schedule;
    // The most threads to use. With an overlay or observers, the result is that of running the blocks in index order
    // (see observer.h). With neither, that holds only for 0 or 1.
    unsigned threads;
    // Blocks run from `first_block`, until `block_count` have (0 for the rest of the grid) or, in index order, until
    // `enough_work` is done (0 for no such end). Later blocks run too if these wait for them.
    uint64_t first_block, block_count, enough_work;
    sb_observer *const *observers;
    unsigned observer_count;
    bool invalid_accesses_only; // observers get no other event, and the launch runs at full speed
    FILE *output;               // for the kernel's printf, or NULL to drop it
    sb_printer printer;         // may be all zeros
    sb_progress *progress;      // may be NULL
    uint64_t work_limit;        // ends the launch with SB_INTERRUPTED after about this much work; 0 for no limit
    // Added to the indices that the kernel reads, to run blocks or threads that the launch's shape lacks.
    sb_dimensions block_shift, thread_shift;
} sb_launch;

// Iterates over the allocations that a launch's parameters point into, ending with NULL. `next` starts at 0.
const sb_allocation *sb_next_argument(const sb_launch *launch, size_t *next);

typedef struct sb_outcome {
    sb_error error;
    uint64_t work;       // steps dispatched, each for a whole warp
    uint64_t next_block; // the first that did not run
    // Where a launch that failed stopped.
    const sb_step *step;
    uint64_t block;
    uint32_t thread;
} sb_outcome;

// Leaves the floating-point environment as it found it. Never raises.
sb_result_code sb_run(const sb_launch *launch, sb_outcome *outcome);

// Runs a launch again, with this observer (or none) and no output. Raises only if memory runs out.
sb_result_code sb_run_again(sb_launch launch, sb_observer *observer);
