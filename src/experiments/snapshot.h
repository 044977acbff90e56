// A launch that has run, with the memory that it started from, so that it can be replayed with one thing changed.
// Functions here raise.
#pragma once

#include "analysis/checks.h"
#include "experiments/printout.h"
#include "kernels/image.h"

typedef struct sb_blocks {
    uint64_t first, count;
} sb_blocks;

typedef SB_LIST(sb_span) sb_span_list;

typedef struct sb_snapshot {
    sb_arena arena; // for the launch
    sb_kernel *kernel;
    const sb_launch_info *info;
    sb_report *report;
    const sb_overlay *before;
    const sb_overlay *gpu; // the card's results for `blocks`; NULL, for the real memory, if that is the whole grid
    sb_blocks blocks;
    uint64_t work; // the work that those blocks took
    sb_span_list outputs;
    SB_LIST(sb_overlay *) overlays;
    sb_printout *printout; // these two are NULL unless printed values are among the outputs
    sb_allocation *printed;
} sb_snapshot;

// The element type of an allocation, as inferred from a step that writes it.
sb_type sb_type_of_output(const sb_allocation *allocation, const sb_step *step);

// Notes that the launch, or a replay of it, writes an allocation, first at `step`.
void sb_snapshot_add_output(sb_snapshot *snapshot, const sb_allocation *allocation, const sb_step *step);

// Adds what the snapshot's blocks print to its outputs. `before` is the snapshot's own.
void sb_snapshot_add_printing(sb_snapshot *snapshot, sb_overlay *before);

// An empty overlay that lasts as long as the snapshot.
sb_overlay *sb_snapshot_overlay(sb_snapshot *snapshot, const sb_overlay *parent);
void sb_snapshot_free(sb_snapshot *snapshot);

// A launch of the snapshot's blocks, for the caller to give observers and run. It does not change the snapshot.
sb_launch sb_snapshot_launch(const sb_snapshot *snapshot, const sb_program *program, sb_overlay *overlay);

// Call this after such a launch has finished. sb_replay does so itself.
void sb_finish_replay(const sb_snapshot *snapshot, sb_overlay *overlay);

// Runs such a launch, with an observer or NULL. Returns false if it did not finish, which changed arithmetic can cause.
bool sb_replay(sb_snapshot *snapshot, sb_launch launch, sb_observer *observer);

// The same from `parent` into a new overlay. Returns NULL if it did not finish.
sb_overlay *sb_replay_blocks(sb_snapshot *snapshot, const sb_program *program, const sb_overlay *parent,
                             sb_blocks blocks, sb_observer *observer);

// Frees what such an overlay holds, if there is one.
void sb_discard(sb_overlay *overlay);

sb_difference sb_compare_spans(sb_span_list spans, const sb_overlay *one, const sb_overlay *other);
sb_difference sb_compare_outputs(const sb_snapshot *snapshot, const sb_overlay *one, const sb_overlay *other);

// Compares the outputs of replays of two programs. Gives no difference if either does not finish.
sb_difference sb_compare_programs(sb_snapshot *snapshot, const sb_program *one, const sb_program *other);

// Names the current activity on the progress line.
void sb_announce(const sb_snapshot *snapshot, const char *activity);

// One of the arrays packed into an allocation, whose type is `otherwise` if it is not known.
sb_span sb_span_of_part(const sb_allocation *allocation, uint32_t index, sb_type otherwise);
