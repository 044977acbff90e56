// A launch that has run, with the memory that it started from, so that it can be replayed with one thing changed.
// Functions here raise.
#pragma once

#include "analysis/checks.h"
#include "experiments/printout.h"
#include "kernels/image.h"

typedef struct sb_blocks {
    uint64_t first, count;
} sb_blocks;

typedef struct sb_trial {
    sb_arena arena; // for the launch
    sb_kernel *kernel;
    const sb_launch_info *info;
    sb_report *report;
    const sb_overlay *before;
    const sb_overlay *gpu; // what the card's arithmetic makes of `blocks`; NULL, the real memory, if they are all
    sb_blocks blocks;
    uint64_t work; // that they took
    SB_LIST(sb_span) outputs;
    SB_LIST(sb_overlay *) overlays;
    sb_printout *printout; // these two are NULL unless what it prints is among its outputs
    sb_allocation *printed;
} sb_trial;

// The type of an allocation's elements, as far as a step that writes it tells.
sb_type sb_type_of_output(const sb_allocation *allocation, const sb_step *step);

// Notes that the launch, or a replay of it, writes an allocation, first at `step`.
void sb_trial_note_output(sb_trial *trial, const sb_allocation *allocation, const sb_step *step);

// Adds what the trial's blocks print to its outputs. `before` is the trial's own.
void sb_trial_note_printing(sb_trial *trial, sb_overlay *before);

// The allocations that a launch's parameters point into, one by one, and then NULL. `next` starts at 0.
const sb_allocation *sb_next_argument(const sb_launch *launch, size_t *next);

// An empty overlay that lasts as long as the trial.
sb_overlay *sb_trial_overlay(sb_trial *trial, const sb_overlay *parent);
void sb_trial_end(sb_trial *trial);

// A launch of the trial's blocks, for the caller to give observers and run. It touches nothing of the trial's.
sb_launch sb_trial_launch(const sb_trial *trial, const sb_program *program, sb_overlay *overlay);

// Must follow such a launch, if it finished. sb_replay sees to that.
void sb_trial_ran(const sb_trial *trial, sb_overlay *overlay);

// Runs such a launch, with an observer or NULL. Returns false if it did not finish, as other arithmetic may not.
bool sb_replay(sb_trial *trial, sb_launch launch, sb_observer *observer);

// The same from `parent` into a new overlay. Returns NULL if it did not finish.
sb_overlay *sb_replay_blocks(sb_trial *trial, const sb_program *program, const sb_overlay *parent, sb_blocks blocks,
                             sb_observer *observer);

// Frees what such an overlay holds, if there is one.
void sb_discard(sb_overlay *overlay);

sb_gap sb_trial_gap(const sb_trial *trial, const sb_overlay *one, const sb_overlay *other);

// The same between replays of two programs. There is none if either does not finish.
sb_gap sb_gap_between(sb_trial *trial, const sb_program *one, const sb_program *other);

// For the progress line.
void sb_trial_announce(const sb_trial *trial, const char *activity);

// One of the arrays packed into an allocation, whose type is `otherwise` if it is not known.
sb_span sb_span_of_part(const sb_allocation *allocation, uint32_t index, sb_type otherwise);
